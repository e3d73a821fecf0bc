-- What could not be checked is stored beside what was found.

-- The readings that the server refused.
ALTER TABLE databases ADD COLUMN unread jsonb NOT NULL DEFAULT '[]';
UPDATE servers SET report = report || '{"unread": []}' WHERE jsonb_typeof(report) = 'object';
