import { minuteOf2025, type Workload } from "../workload.ts";

const DAY = 1440;

const SCHEMA = `
CREATE TABLE countries AS SELECT g AS id, 'C' || g AS code, 'Country ' || g AS name FROM generate_series(1, 200) g;
ALTER TABLE countries ADD PRIMARY KEY (id);

CREATE TABLE customers AS
SELECT g::bigint AS id, 'Customer.' || g || '@example.com' AS email, 'Name ' || md5(g::text) AS name,
  '+1555' || 1000000 + g * 7 AS phone, 1 + floor(random() ^ 3 * 200)::int AS country_id,
  repeat(md5(g::text), 2) AS address, timestamptz '2024-01-01Z' + g * interval '20 min' AS created_at
FROM generate_series(1, 20000) g;
ALTER TABLE customers ADD PRIMARY KEY (id), ADD FOREIGN KEY (country_id) REFERENCES countries;

CREATE TABLE products AS
SELECT *, to_tsvector('english', name) AS search FROM (
  SELECT g::bigint AS id, 1 + floor(random() * 60)::int AS category_id,
    format('model%s style%s finish%s', floor(random() * 1500), floor(random() * 200), g % 20) AS name,
    round((5 + random() * 495)::numeric, 2) AS price,
    ARRAY['tag' || floor(random() * 800), 'tag' || floor(random() * 800)] AS tags,
    jsonb_build_object('brand', 'brand' || floor(random() * 500), 'size', g % 6) AS attributes,
    repeat(md5(g::text), 4) AS description
  FROM generate_series(1, 15000) g) made;
ALTER TABLE products ADD PRIMARY KEY (id);

CREATE TABLE orders AS
SELECT g::bigint AS id, 1 + floor(random() * 20000)::bigint AS customer_id, 1 + floor(random() * 80)::int AS store_id,
  CASE WHEN random() < 0.03 THEN 'open' ELSE 'shipped' END AS status, round((random() * 900)::numeric, 2) AS total,
  timestamptz '2025-01-01Z' + g * interval '3 min' AS placed_at, md5(g::text) AS note
FROM generate_series(1, 50000) g;
ALTER TABLE orders ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer_id) REFERENCES customers;
CREATE INDEX orders_store_id_idx ON orders (store_id);

CREATE TABLE order_items AS
SELECT g::bigint AS id, (g + 1) / 2::bigint AS order_id, 1 + floor(random() * 15000)::bigint AS product_id,
  1 + g % 4 AS quantity, round((random() * 400)::numeric, 2) AS price
FROM generate_series(1, 100000) g;
ALTER TABLE order_items ADD PRIMARY KEY (id), ADD FOREIGN KEY (order_id) REFERENCES orders,
  ADD FOREIGN KEY (product_id) REFERENCES products;

CREATE TABLE visits (id bigint, customer_id bigint, path text, visited_at timestamptz) PARTITION BY RANGE (visited_at);
CREATE TABLE visits_01 PARTITION OF visits FOR VALUES FROM ('2025-01-01Z') TO ('2025-02-01Z');
CREATE TABLE visits_02 PARTITION OF visits FOR VALUES FROM ('2025-02-01Z') TO ('2025-03-01Z');
CREATE TABLE visits_03 PARTITION OF visits FOR VALUES FROM ('2025-03-01Z') TO ('2025-04-01Z');
INSERT INTO visits
SELECT g, 1 + floor(random() * 20000), '/products/' || md5(g::text), timestamptz '2025-01-01Z' + g * interval '2 min'
FROM generate_series(1, 60000) g;
ALTER TABLE visits ADD PRIMARY KEY (id, visited_at)`;

/** A shop, mostly read. Its list of countries is too small for an index, and its search by phone too rare. */
export const web: Workload = {
  title: "Web application",
  rounds: 7,
  load: (client) => client.query(SCHEMA),
  statements: {
    product: { calls: 250, make: (draw) => ["SELECT * FROM products WHERE id = $1", draw.int(1, 15_000)] },
    order: {
      calls: 150,
      make: (draw) => [
        "SELECT o.*, c.name FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id = $1",
        draw.int(1, 50_000),
      ],
    },
    country: {
      calls: 60,
      make: (draw) => ["SELECT id, name FROM countries WHERE code = $1", `C${draw.int(1, 200)}`],
    },
    signIn: {
      calls: 10,
      make: (draw) => [
        "SELECT id, name FROM customers WHERE lower(email) = lower($1)",
        `customer.${draw.int(1, 20_000)}@example.com`,
      ],
    },
    byPhone: {
      calls: "once",
      make: () => ["SELECT id, name FROM customers WHERE phone = $1", "+15551000700"],
    },
    ordersOfCustomer: {
      calls: 12,
      make: (draw) => [
        "SELECT id, status, total FROM orders WHERE customer_id = $1 ORDER BY placed_at DESC LIMIT 10",
        draw.int(1, 20_000),
      ],
    },
    ordersOfStore: {
      calls: 20,
      make: (draw) => [
        "SELECT * FROM orders WHERE store_id = $1 ORDER BY placed_at DESC LIMIT 20",
        draw.int(1, 80),
      ],
    },
    salesOfDay: {
      calls: 8,
      make(draw) {
        const start = draw.int(0, 100) * DAY;
        return [
          "SELECT status, count(*), sum(total) FROM orders WHERE placed_at >= $1 AND placed_at < $2 GROUP BY status",
          minuteOf2025(start),
          minuteOf2025(start + DAY),
        ];
      },
    },
    itemsOfOrder: {
      calls: 12,
      make: (draw) => [
        `SELECT p.name, i.quantity, i.price FROM order_items i JOIN products p ON p.id = i.product_id
         WHERE i.order_id = $1`,
        draw.int(1, 50_000),
      ],
    },
    boughtBefore: {
      calls: 8,
      make: (draw) => [
        `SELECT DISTINCT p.id, p.name FROM orders o
         JOIN order_items i ON i.order_id = o.id JOIN products p ON p.id = i.product_id WHERE o.customer_id = $1`,
        draw.int(1, 20_000),
      ],
    },
    category: {
      calls: 12,
      make: (draw) => [
        "SELECT id, name, price FROM products WHERE category_id = $1 AND price >= $2 ORDER BY price LIMIT 24",
        draw.int(1, 60),
        draw.int(5, 300),
      ],
    },
    byTag: {
      calls: 8,
      make: (draw) => ["SELECT id, name FROM products WHERE tags @> $1", [`tag${draw.int(0, 799)}`]],
    },
    byBrand: {
      calls: 8,
      make: (draw) => [
        "SELECT id, name FROM products WHERE attributes @> $1",
        { brand: `brand${draw.int(0, 499)}` },
      ],
    },
    search: {
      calls: 10,
      make: (draw) => [
        `SELECT id, name FROM products WHERE search @@ websearch_to_tsquery('english', $1)
         ORDER BY ts_rank(search, websearch_to_tsquery('english', $1)) DESC LIMIT 20`,
        `model${draw.int(0, 1499)}`,
      ],
    },
    recentVisits: {
      calls: 10,
      make: (draw) => [
        "SELECT path, visited_at FROM visits WHERE customer_id = $1 AND visited_at >= $2 ORDER BY visited_at DESC",
        draw.int(1, 20_000),
        minuteOf2025(draw.int(0, 50) * DAY),
      ],
    },
    visit: {
      calls: 40,
      make: (draw, ordinal) => [
        "INSERT INTO visits VALUES ($1, $2, $3, $4)",
        60_001 + ordinal,
        draw.int(1, 20_000),
        "/basket",
        minuteOf2025(120_001 + ordinal),
      ],
    },
    placeOrder: {
      calls: 10,
      make: (draw, ordinal) => [
        "INSERT INTO orders VALUES ($1, $2, $3, 'open', $4, $5, NULL)",
        50_001 + ordinal,
        draw.int(1, 20_000),
        draw.int(1, 80),
        draw.int(5, 900),
        minuteOf2025(150_001 + ordinal),
      ],
    },
  },
  candidates: [
    "countries (code)",
    "customers (lower(email))",
    "customers USING hash (lower(email))",
    "customers (phone)",
    "orders (customer_id)",
    "orders (customer_id, placed_at)",
    "orders (customer_id, placed_at) INCLUDE (id, status, total)",
    "orders (store_id, placed_at)",
    "orders (placed_at)",
    "orders (placed_at) INCLUDE (status, total)",
    "orders USING brin (placed_at) WITH (pages_per_range = 8)",
    "order_items (order_id)",
    "order_items (order_id, product_id)",
    "order_items (product_id)",
    "products (category_id)",
    "products (category_id, price)",
    "products (category_id, price) INCLUDE (id, name)",
    "products (price)",
    "products USING gin (tags)",
    "products USING gin (attributes)",
    "products USING gin (attributes jsonb_path_ops)",
    "products USING gin (search)",
    "visits (customer_id)",
    "visits (customer_id, visited_at)",
  ],
  droppable: ["orders_store_id_idx"],
};
