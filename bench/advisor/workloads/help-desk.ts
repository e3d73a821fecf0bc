import { type Draw, minuteOf2025, type Workload } from "../workload.ts";

const TICKETS = 40_000;
const MESSAGES = 80_000;
const NOTIFICATIONS = 30_000;
const MINUTES_PER_TICKET = 5;
const NOW = TICKETS * MINUTES_PER_TICKET;
const WEEK = 7 * 1440;

/** The tenant of a ticket or a contact. Of 100 tenants, the first has a fifth of them, and the median one 0.5%. */
const tenantOf = (id: number): number => 1 + Math.floor(((id * 7919) % 1000) ** 3 / 1e7);
const tenantSql = (id: string): string => `(1 + floor((${id} * 7919 % 1000) ^ 3 / 1e7))::int`;

const SCHEMA = `
CREATE TABLE tenants (id int PRIMARY KEY, subdomain text NOT NULL);
INSERT INTO tenants SELECT g, 'tenant' || g FROM generate_series(1, 100) g;

CREATE TABLE agents (id int PRIMARY KEY, tenant_id int NOT NULL, name text NOT NULL);
INSERT INTO agents SELECT g, (g + 4) / 5, 'Agent ' || g FROM generate_series(1, 500) g;

CREATE TABLE contacts (id bigint PRIMARY KEY, tenant_id int NOT NULL, email text NOT NULL, name text, notes text);
INSERT INTO contacts
SELECT g, ${tenantSql("g")}, 'person' || g || '@example.org', 'Person ' || left(md5(g::text), 12), md5(g::text)
FROM generate_series(1, 15000) g;

CREATE TABLE tickets (id bigint PRIMARY KEY, tenant_id int NOT NULL, requester_id bigint NOT NULL, assignee_id int,
  status text NOT NULL, priority int NOT NULL, subject text NOT NULL, created_at timestamptz NOT NULL,
  updated_at timestamptz NOT NULL, due_at timestamptz, view_count int NOT NULL DEFAULT 0) WITH (fillfactor = 90);
INSERT INTO tickets
SELECT g, tenant, 1 + (g - 1) % 1000 + 1000 * floor(random() * 15),
  CASE WHEN is_done OR random() < 0.7 THEN tenant * 5 - floor(random() * 5) END,
  CASE WHEN is_done THEN 'closed' WHEN random() < 0.6 THEN 'open' ELSE 'pending' END, 1 + floor(random() ^ 2 * 4),
  'Cannot sign in to ' || md5(g::text), at, at + random() * interval '2 days',
  CASE WHEN NOT is_done THEN at + interval '14 days' END
FROM (SELECT g, ${tenantSql("g")} AS tenant, random() > 0.005 + (g / ${TICKETS}.0) ^ 20 AS is_done,
        timestamptz '2025-01-01Z' + g * interval '${MINUTES_PER_TICKET} min' AS at
      FROM generate_series(1, ${TICKETS}) g) made;
CREATE INDEX tickets_tenant_id_idx ON tickets (tenant_id);

CREATE TABLE messages (tenant_id int, id bigint, ticket_id bigint NOT NULL, agent_id int, mail_id text NOT NULL,
  body text NOT NULL, sent_at timestamptz NOT NULL, PRIMARY KEY (tenant_id, id)) PARTITION BY HASH (tenant_id);
${[0, 1, 2, 3].map((at) => `CREATE TABLE messages_${at} PARTITION OF messages FOR VALUES WITH (MODULUS 4, REMAINDER ${at});`).join("\n")}
INSERT INTO messages
SELECT tenant_id, g, id, CASE WHEN g % 2 = 0 THEN assignee_id END, '<' || g || '@mail.example.org>',
  repeat(md5(g::text), 3), timestamptz '2025-01-01Z' + g * interval '${NOW / MESSAGES} min'
FROM (SELECT g, greatest(1, g / 2 - floor(random() * 300)::int) AS id FROM generate_series(1, ${MESSAGES}) g) made
JOIN tickets USING (id) ORDER BY g;

CREATE TABLE notifications (id bigint PRIMARY KEY, agent_id int NOT NULL, ticket_id bigint NOT NULL, read_at timestamptz);
INSERT INTO notifications
SELECT row_number() OVER (ORDER BY id), assignee_id, id, CASE WHEN status = 'closed' THEN updated_at END
FROM tickets WHERE assignee_id IS NOT NULL ORDER BY id DESC LIMIT ${NOTIFICATIONS};

ALTER TABLE agents ADD FOREIGN KEY (tenant_id) REFERENCES tenants;
ALTER TABLE contacts ADD FOREIGN KEY (tenant_id) REFERENCES tenants;
ALTER TABLE tickets ADD FOREIGN KEY (tenant_id) REFERENCES tenants, ADD FOREIGN KEY (requester_id) REFERENCES contacts,
  ADD FOREIGN KEY (assignee_id) REFERENCES agents;
ALTER TABLE notifications ADD FOREIGN KEY (ticket_id) REFERENCES tickets ON DELETE CASCADE`;

/** Work goes to recent tickets, and so most of it to the large tenants. */
const drawTicket = (draw: Draw): number => draw.int(TICKETS - 4000, TICKETS);
const drawTenant = (draw: Draw): number => tenantOf(drawTicket(draw));
const drawAgent = (draw: Draw): number => drawTenant(draw) * 5 - draw.int(0, 4);

function drawTenantAndTicket(draw: Draw): [number, number] {
  const ticket = drawTicket(draw);
  return [tenantOf(ticket), ticket];
}

function drawContact(draw: Draw): [tenant: number, contact: number] {
  const contact = draw.int(1, 15_000);
  return [tenantOf(contact), contact];
}

/** A help desk with many tenants. It is held out: do not tune the advisor against it. */
export const helpDesk: Workload = {
  title: "Help desk (held out)",
  rounds: 7,
  load: (client) => client.query(SCHEMA),
  statements: {
    tenant: {
      calls: 100,
      make: (draw) => ["SELECT id FROM tenants WHERE subdomain = $1", `tenant${drawTenant(draw)}`],
    },
    ticket: {
      calls: 40,
      make: (draw) => [
        `SELECT t.*, c.name, a.name FROM tickets t JOIN contacts c ON c.id = t.requester_id
         LEFT JOIN agents a ON a.id = t.assignee_id WHERE t.tenant_id = $1 AND t.id = $2`,
        ...drawTenantAndTicket(draw),
      ],
    },
    thread: {
      calls: 40,
      make: (draw) => [
        "SELECT id, agent_id, body, sent_at FROM messages WHERE tenant_id = $1 AND ticket_id = $2 ORDER BY sent_at",
        ...drawTenantAndTicket(draw),
      ],
    },
    countView: {
      calls: 40,
      make: (draw) => ["UPDATE tickets SET view_count = view_count + 1 WHERE id = $1", drawTicket(draw)],
    },
    inbox: {
      calls: 25,
      make: (draw) => [
        `SELECT t.id, t.subject, c.name FROM tickets t JOIN contacts c ON c.id = t.requester_id
         WHERE t.tenant_id = $1 AND t.status = $2 ORDER BY t.updated_at DESC LIMIT 25`,
        drawTenant(draw),
        draw.oneOf(["open", "open", "open", "pending", "closed"]),
      ],
    },
    myTickets: {
      calls: 20,
      make: (draw) => [
        `SELECT id, subject, priority FROM tickets WHERE assignee_id = $1 AND status IN ('open', 'pending')
         ORDER BY priority DESC, created_at LIMIT 25`,
        drawAgent(draw),
      ],
    },
    unassigned: {
      calls: 8,
      make: (draw) => [
        "SELECT count(*) FROM tickets WHERE tenant_id = $1 AND assignee_id IS NULL",
        drawTenant(draw),
      ],
    },
    historyOfContact: {
      calls: 12,
      make: (draw) => [
        `SELECT t.id, t.subject,
           (SELECT max(m.sent_at) FROM messages m WHERE m.tenant_id = t.tenant_id AND m.ticket_id = t.id)
         FROM tickets t WHERE t.tenant_id = $1 AND t.requester_id = $2 ORDER BY t.created_at DESC LIMIT 5`,
        ...drawContact(draw),
      ],
    },
    unread: {
      calls: 30,
      make: (draw) => [
        "SELECT count(*) FROM notifications WHERE agent_id = $1 AND read_at IS NULL",
        drawAgent(draw),
      ],
    },
    markRead: {
      calls: 10,
      make: (draw, ordinal) => [
        "UPDATE notifications SET read_at = $1 WHERE id = $2",
        minuteOf2025(NOW + ordinal),
        draw.int(37_000, 39_000),
      ],
    },
    sender: {
      calls: 15,
      make(draw) {
        const [tenant, contact] = drawContact(draw);
        return [
          "SELECT id, name FROM contacts WHERE tenant_id = $1 AND email = $2",
          tenant,
          `person${contact}@example.org`,
        ];
      },
    },
    inReplyTo: {
      calls: 10,
      make: (draw) => [
        "SELECT tenant_id, ticket_id FROM messages WHERE mail_id = $1",
        `<${draw.int(MESSAGES - 8000, MESSAGES)}@mail.example.org>`,
      ],
    },
    openTicket: {
      calls: 10,
      make: (draw, ordinal) => [
        "INSERT INTO tickets VALUES ($1, $2, $3, NULL, 'open', 1, 'A new question', $4, $4, $5)",
        TICKETS + 1 + ordinal,
        ...drawContact(draw),
        minuteOf2025(NOW + ordinal),
        minuteOf2025(NOW + 2 * WEEK + ordinal),
      ],
    },
    reply: {
      calls: 30,
      make: (draw, ordinal) => [
        "INSERT INTO messages (tenant_id, ticket_id, id, mail_id, body, sent_at) VALUES ($1, $2, $3, $4, $5, $6)",
        ...drawTenantAndTicket(draw),
        MESSAGES + 1 + ordinal,
        `<${MESSAGES + 1 + ordinal}@mail.example.org>`,
        "Thank you. That worked.",
        minuteOf2025(NOW + ordinal),
      ],
    },
    changeStatus: {
      calls: 30,
      make: (draw, ordinal) => [
        "UPDATE tickets SET status = $1, updated_at = $2 WHERE id = $3",
        draw.oneOf(["open", "pending", "closed"]),
        minuteOf2025(NOW + ordinal),
        drawTicket(draw),
      ],
    },
    notify: {
      calls: 30,
      make: (draw, ordinal) => [
        "INSERT INTO notifications VALUES ($1, $2, $3, NULL)",
        TICKETS + 1 + ordinal,
        drawAgent(draw),
        drawTicket(draw),
      ],
    },
    deleteSpam: {
      calls: 4,
      make: (_, ordinal) => ["DELETE FROM tickets WHERE id = $1", 30_000 + ordinal * 37],
    },
    overdue: {
      calls: 2,
      make: (draw) => [
        "SELECT id, tenant_id FROM tickets WHERE status <> 'closed' AND due_at < $1 ORDER BY due_at LIMIT 100",
        minuteOf2025(NOW + draw.int(0, 60)),
      ],
    },
    repliesByAgent: {
      calls: 2,
      make: (draw) => [
        `SELECT a.name, count(*) FROM messages m JOIN agents a ON a.id = m.agent_id
         WHERE m.tenant_id = $1 AND m.sent_at >= $2 GROUP BY a.name ORDER BY 2 DESC`,
        drawTenant(draw),
        minuteOf2025(NOW - WEEK),
      ],
    },
    searchArchive: {
      calls: "once",
      make: () => ["SELECT ticket_id FROM messages WHERE tenant_id = $1 AND body LIKE $2", 7, "%c0ffe%"],
    },
  },
  candidates: [
    "messages (ticket_id)",
    "messages (tenant_id, ticket_id)",
    "messages (tenant_id, ticket_id, sent_at)",
    "messages (mail_id)",
    "messages USING hash (mail_id)",
    "messages (tenant_id, sent_at)",
    "messages (tenant_id, sent_at) INCLUDE (agent_id)",
    "tickets (tenant_id, status)",
    "tickets (tenant_id, status, updated_at)",
    "tickets (tenant_id, updated_at)",
    "tickets (assignee_id)",
    "tickets (assignee_id, status)",
    "tickets (assignee_id, tenant_id)",
    "tickets (assignee_id, priority DESC, created_at) WHERE status IN ('open', 'pending')",
    "tickets (tenant_id) WHERE assignee_id IS NULL",
    "tickets (requester_id)",
    "tickets (tenant_id, requester_id, created_at)",
    "tickets (due_at)",
    "tickets (due_at) WHERE status <> 'closed'",
    "notifications (agent_id)",
    "notifications (agent_id, read_at)",
    "notifications (agent_id) WHERE read_at IS NULL",
    "notifications (ticket_id)",
    "contacts (email)",
    "contacts (tenant_id, email)",
    "contacts (id) INCLUDE (name)",
  ],
  droppable: ["tickets_tenant_id_idx"],
};
