-- Every lease has the same columns: `attempt` counts its claims, and `held_until` is when it lapses.
ALTER TABLE alert_deliveries RENAME try_count TO attempt;

ALTER TABLE lab_runs RENAME seen_at TO held_until;
ALTER TABLE lab_runs ALTER held_until DROP DEFAULT;
UPDATE lab_runs SET held_until = held_until + interval '20 seconds';

ALTER TABLE workers RENAME seen_at TO held_until;
UPDATE workers SET held_until = held_until + interval '15 seconds';
