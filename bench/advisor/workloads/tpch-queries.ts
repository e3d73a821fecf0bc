import type { Draw } from "../workload.ts";

const REGIONS = ["AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"];
const NATIONS = ["BRAZIL", "CANADA", "EGYPT", "FRANCE", "GERMANY", "INDIA", "JAPAN", "KENYA", "PERU"];
const SEGMENTS = ["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"];
const METALS = ["BRASS", "COPPER", "NICKEL", "STEEL", "TIN"];
const COLOURS = ["almond", "coral", "forest", "green", "ivory", "lemon", "navy", "plum"];
const REVENUE = "l_extendedprice * (1 - l_discount)";

const brand = (draw: Draw): string => `'Brand#${draw.int(1, 5)}${draw.int(1, 5)}'`;

/** A period of so many months, which starts at a multiple of its length. */
function during(draw: Draw, column: string, months: number): string {
  const start = `date '${draw.int(1993, 1997)}-${1 + months * draw.int(0, 12 / months - 1)}-01'`;
  return `${column} >= ${start} AND ${column} < ${start} + interval '${months} months'`;
}

/** The 22 questions in order. Their values are in the text, as a reporting tool would send them. */
export const TPCH_QUERIES: ((draw: Draw) => string)[] = [
  // 1. Totals of what has been shipped.
  (draw) => `
    SELECT l_returnflag, l_linestatus, count(*), sum(l_quantity), sum(l_extendedprice), sum(${REVENUE}),
      sum(${REVENUE} * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice), avg(l_discount)
    FROM lineitem WHERE l_shipdate <= date '1998-12-01' - interval '${draw.int(60, 120)} days'
    GROUP BY 1, 2 ORDER BY 1, 2`,
  // 2. A region's cheapest supplier of each part of a kind.
  (draw) => {
    const offers = `partsupp JOIN supplier ON s_suppkey = ps_suppkey JOIN nation ON n_nationkey = s_nationkey
      JOIN region ON r_regionkey = n_regionkey AND r_name = '${draw.oneOf(REGIONS)}'`;
    return `
    SELECT p_partkey, p_mfgr, n_name, s_name, s_acctbal, s_address, s_phone, s_comment
    FROM ${offers} JOIN part ON p_partkey = ps_partkey
    WHERE p_size = ${draw.int(1, 50)} AND p_type LIKE '%${draw.oneOf(METALS)}'
      AND ps_supplycost = (SELECT min(ps_supplycost) FROM ${offers} WHERE ps_partkey = p_partkey)
    ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100`;
  },
  // 3. The most valuable orders that were not yet shipped on a day.
  (draw) => {
    const day = `date '1995-03-${draw.int(1, 31)}'`;
    return `
    SELECT l_orderkey, o_orderdate, o_shippriority, sum(${REVENUE}) AS unshipped
    FROM orders JOIN customer ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
    WHERE c_mktsegment = '${draw.oneOf(SEGMENTS)}' AND o_orderdate < ${day} AND l_shipdate > ${day}
    GROUP BY 1, 2, 3 ORDER BY unshipped DESC, o_orderdate LIMIT 10`;
  },
  // 4. A quarter's late orders, by priority.
  (draw) => `
    SELECT o_orderpriority, count(*) FROM orders
    WHERE ${during(draw, "o_orderdate", 3)}
      AND EXISTS (SELECT FROM lineitem WHERE l_orderkey = o_orderkey AND l_receiptdate > l_commitdate)
    GROUP BY 1 ORDER BY 1`,
  // 5. Sales within each nation of a region.
  (draw) => `
    SELECT n_name, sum(${REVENUE}) AS domestic
    FROM lineitem JOIN orders ON o_orderkey = l_orderkey JOIN customer ON c_custkey = o_custkey
      JOIN supplier ON s_suppkey = l_suppkey AND s_nationkey = c_nationkey
      JOIN nation ON n_nationkey = s_nationkey JOIN region ON r_regionkey = n_regionkey
    WHERE r_name = '${draw.oneOf(REGIONS)}' AND ${during(draw, "o_orderdate", 12)}
    GROUP BY 1 ORDER BY domestic DESC`,
  // 6. What some discounts cost in a year.
  (draw) => {
    const percent = draw.int(2, 9);
    return `
    SELECT sum(l_discount * l_extendedprice) FROM lineitem
    WHERE ${during(draw, "l_shipdate", 12)} AND l_quantity < ${draw.int(24, 25)}
      AND l_discount BETWEEN ${(percent - 1) / 100} AND ${(percent + 1) / 100}`;
  },
  // 7. Trade between two nations.
  (draw) => {
    const [one, other] = [draw.oneOf(NATIONS.slice(0, 4)), draw.oneOf(NATIONS.slice(4))];
    return `
    SELECT seller.n_name, buyer.n_name, extract(year FROM l_shipdate), sum(${REVENUE})
    FROM lineitem JOIN supplier ON s_suppkey = l_suppkey JOIN nation seller ON seller.n_nationkey = s_nationkey
      JOIN orders ON o_orderkey = l_orderkey JOIN customer ON c_custkey = o_custkey
      JOIN nation buyer ON buyer.n_nationkey = c_nationkey
    WHERE l_shipdate BETWEEN date '1995-01-01' AND date '1996-12-31'
      AND (seller.n_name = '${one}' AND buyer.n_name = '${other}'
        OR seller.n_name = '${other}' AND buyer.n_name = '${one}')
    GROUP BY 1, 2, 3 ORDER BY 1, 2, 3`;
  },
  // 8. A nation's share of a region's market for one type of part.
  (draw) => `
    SELECT extract(year FROM o_orderdate),
      sum(CASE WHEN seller.n_name = '${draw.oneOf(NATIONS)}' THEN ${REVENUE} ELSE 0 END) / sum(${REVENUE})
    FROM lineitem JOIN part ON p_partkey = l_partkey JOIN orders ON o_orderkey = l_orderkey
      JOIN supplier ON s_suppkey = l_suppkey JOIN nation seller ON seller.n_nationkey = s_nationkey
      JOIN customer ON c_custkey = o_custkey JOIN nation buyer ON buyer.n_nationkey = c_nationkey
      JOIN region ON r_regionkey = buyer.n_regionkey
    WHERE r_name = '${draw.oneOf(REGIONS)}' AND p_type = 'ECONOMY ANODIZED ${draw.oneOf(METALS)}'
      AND o_orderdate BETWEEN date '1995-01-01' AND date '1996-12-31'
    GROUP BY 1 ORDER BY 1`,
  // 9. The profit on parts of one colour.
  (draw) => `
    SELECT n_name, extract(year FROM o_orderdate), sum(${REVENUE} - l_quantity * ps_supplycost)
    FROM lineitem JOIN part ON p_partkey = l_partkey JOIN orders ON o_orderkey = l_orderkey
      JOIN partsupp ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
      JOIN supplier ON s_suppkey = l_suppkey JOIN nation ON n_nationkey = s_nationkey
    WHERE p_name LIKE '%${draw.oneOf(COLOURS)}%' GROUP BY 1, 2 ORDER BY 1, 2 DESC`,
  // 10. The customers who returned most in a quarter.
  (draw) => `
    SELECT c_custkey, c_name, c_acctbal, c_address, c_phone, c_comment, n_name, sum(${REVENUE}) AS returned
    FROM orders JOIN lineitem ON l_orderkey = o_orderkey JOIN customer ON c_custkey = o_custkey
      JOIN nation ON n_nationkey = c_nationkey
    WHERE l_returnflag = 'R' AND ${during(draw, "o_orderdate", 3)}
    GROUP BY c_custkey, n_name ORDER BY returned DESC LIMIT 20`,
  // 11. The parts that make up much of a nation's stock.
  (draw) => {
    const stock = `partsupp JOIN supplier ON s_suppkey = ps_suppkey JOIN nation ON n_nationkey = s_nationkey
      WHERE n_name = '${draw.oneOf(NATIONS)}'`;
    return `
    SELECT ps_partkey, sum(ps_availqty * ps_supplycost) AS worth FROM ${stock} GROUP BY 1
    HAVING sum(ps_availqty * ps_supplycost) > (SELECT 0.01 * sum(ps_availqty * ps_supplycost) FROM ${stock})
    ORDER BY worth DESC`;
  },
  // 12. Late deliveries by two modes of shipping.
  (draw) => `
    SELECT l_shipmode, count(*) FILTER (WHERE o_orderpriority IN ('1-URGENT', '2-HIGH')),
      count(*) FILTER (WHERE o_orderpriority NOT IN ('1-URGENT', '2-HIGH'))
    FROM lineitem JOIN orders ON o_orderkey = l_orderkey
    WHERE l_shipmode IN ('${draw.oneOf(["MAIL", "RAIL", "AIR"])}', '${draw.oneOf(["SHIP", "TRUCK", "FOB"])}')
      AND l_shipdate < l_commitdate AND l_commitdate < l_receiptdate AND ${during(draw, "l_receiptdate", 12)}
    GROUP BY 1 ORDER BY 1`,
  // 13. Customers by their number of orders.
  (draw) => `
    SELECT placed, count(*) AS customers FROM (
      SELECT count(o_orderkey) AS placed FROM customer LEFT JOIN orders ON o_custkey = c_custkey
        AND o_comment NOT LIKE '%${draw.oneOf(["special", "pending", "unusual"])}%requests%'
      GROUP BY c_custkey) counted
    GROUP BY 1 ORDER BY customers DESC, placed DESC`,
  // 14. The share of a month's sales that was promoted.
  (draw) => `
    SELECT 100 * sum(${REVENUE}) FILTER (WHERE p_type LIKE 'PROMO%') / sum(${REVENUE})
    FROM lineitem JOIN part ON p_partkey = l_partkey WHERE ${during(draw, "l_shipdate", 1)}`,
  // 15. A quarter's best supplier.
  (draw) => `
    WITH sales AS (
      SELECT l_suppkey, sum(${REVENUE}) AS sold FROM lineitem WHERE ${during(draw, "l_shipdate", 3)} GROUP BY 1)
    SELECT s_suppkey, s_name, s_address, s_phone, sold FROM sales JOIN supplier ON s_suppkey = l_suppkey
    WHERE sold = (SELECT max(sold) FROM sales) ORDER BY 1`,
  // 16. How many suppliers without complaints offer each kind of part.
  (draw) => `
    SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) AS suppliers
    FROM part JOIN partsupp ON ps_partkey = p_partkey
    WHERE p_brand <> ${brand(draw)} AND p_type NOT LIKE 'MEDIUM POLISHED%'
      AND p_size IN (${Array.from({ length: 8 }, (_, at) => 6 * at + draw.int(1, 6)).join(", ")})
      AND ps_suppkey NOT IN (SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')
    GROUP BY 1, 2, 3 ORDER BY suppliers DESC, 1, 2, 3`,
  // 17. The yearly sales from unusually small orders.
  (draw) => `
    SELECT sum(l_extendedprice) / 7 FROM part JOIN lineitem ON l_partkey = p_partkey
    WHERE p_brand = ${brand(draw)} AND p_container = '${draw.oneOf(["SM", "MED", "LG"])} BOX'
      AND l_quantity < (SELECT avg(l_quantity) / 5 FROM lineitem WHERE l_partkey = p_partkey)`,
  // 18. The largest orders.
  (draw) => `
    SELECT c_custkey, c_name, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
    FROM orders JOIN customer ON c_custkey = o_custkey JOIN lineitem ON l_orderkey = o_orderkey
    WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY 1 HAVING sum(l_quantity) > ${draw.int(290, 315)})
    GROUP BY c_custkey, o_orderkey ORDER BY o_totalprice DESC, o_orderdate LIMIT 100`,
  // 19. Sales of three kinds of part that went by air and were handed over.
  (draw) => {
    const kinds = ["SM", "MED", "LG"].map((size, at) => {
      const least = 10 * at + draw.int(1, 10);
      return `p_brand = ${brand(draw)} AND p_size BETWEEN 1 AND ${5 * (at + 1)}
        AND p_container IN ('${size} CASE', '${size} BOX', '${size} PACK', '${size} PKG')
        AND l_quantity BETWEEN ${least} AND ${least + 10}`;
    });
    return `
    SELECT sum(${REVENUE}) FROM part JOIN lineitem ON l_partkey = p_partkey
    WHERE l_shipinstruct = 'DELIVER IN PERSON' AND l_shipmode IN ('AIR', 'REG AIR') AND (${kinds.join(" OR ")})`;
  },
  // 20. A nation's suppliers who hold too much of a part.
  (draw) => `
    SELECT s_name, s_address FROM supplier JOIN nation ON n_nationkey = s_nationkey
    WHERE n_name = '${draw.oneOf(NATIONS)}' AND s_suppkey IN (
      SELECT ps_suppkey FROM partsupp
      WHERE ps_partkey IN (SELECT p_partkey FROM part WHERE p_name LIKE '${draw.oneOf(COLOURS)}%')
        AND ps_availqty > (SELECT sum(l_quantity) / 2 FROM lineitem
          WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey AND ${during(draw, "l_shipdate", 12)}))
    ORDER BY 1`,
  // 21. Suppliers who were the only late one of an order with several.
  (draw) => {
    const others = `SELECT FROM lineitem other
      WHERE other.l_orderkey = late.l_orderkey AND other.l_suppkey <> late.l_suppkey`;
    return `
    SELECT s_name, count(*) AS delays
    FROM lineitem late JOIN orders ON o_orderkey = late.l_orderkey JOIN supplier ON s_suppkey = late.l_suppkey
      JOIN nation ON n_nationkey = s_nationkey
    WHERE n_name = '${draw.oneOf(NATIONS)}' AND o_orderstatus = 'F' AND late.l_receiptdate > late.l_commitdate
      AND EXISTS (${others}) AND NOT EXISTS (${others} AND other.l_receiptdate > other.l_commitdate)
    GROUP BY 1 ORDER BY delays DESC, 1 LIMIT 100`;
  },
  // 22. Customers in some countries who have money and no orders.
  (draw) => {
    const codes = Array.from({ length: 7 }, (_, at) => `'${10 + 3 * at + draw.int(0, 2)}'`);
    const inCountries = `substr(c_phone, 1, 2) IN (${codes.join(", ")})`;
    return `
    SELECT substr(c_phone, 1, 2), count(*), sum(c_acctbal) FROM customer
    WHERE ${inCountries} AND NOT EXISTS (SELECT FROM orders WHERE o_custkey = c_custkey)
      AND c_acctbal > (SELECT avg(c_acctbal) FROM customer WHERE c_acctbal > 0 AND ${inCountries})
    GROUP BY 1 ORDER BY 1`;
  },
];
