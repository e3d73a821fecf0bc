import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { ENDPOINTS } from "../server/features.ts";
import { PACKAGE_ROOT } from "../server/platform/package.ts";
import { loginOf } from "./product.ts";
import { ADDRESSES } from "./releases/addresses.ts";
import { useSampleProduct } from "./releases/sample-product.ts";
import { IS_LONG } from "./suite.ts";

// The least role for each route and page, written out apart from the code that enforces it.
// A method that is not named for a route must be refused to everybody.
const RULES = {
  anyone: `GET /sign-in
    GET,POST,DELETE /api/v1/session   POST /api/v1/session/oidc   GET /api/v1/session/oidc/callback`,
  viewer: `GET / /alerts /alerts/channels /alerts/deliveries /alerts/silences /changes /compare /findings
      /findings/[id] /indexes/[id] /indexes/[id]/details /indexes/[id]/history /indexes/[id]/pages
      /indexes/[id]/partitions /indexes/[id]/streaming /indexes/[id]/thresholds /tables/[id]
      /lab /lab/[id] /lab/compare /operations /operations/[id] /runs /runs/[id]
      /servers/[id] /servers/[id]/maintenance /settings /settings/audit /settings/storage /metrics
      /servers/[id]/databases /servers/[id]/runs /servers/[id]/settings /servers/[id]/space
      /servers/[id]/maintenance/plan /servers/[id]/plan ~/servers/[id]/plan ~/servers/[id]/plan/script
    GET ~/indexes/counts ~/indexes/droppable
    GET ~/alert-channels ~/alert-channels/[id] ~/alert-channels/export ~/alert-deliveries ~/alert-deliveries/export
      ~/alert-settings ~/alert-silences ~/alert-silences/export ~/alerts ~/alerts/export ~/audit ~/audit/export
      ~/audit/choices
      ~/changes ~/changes/export ~/demo ~/findings ~/findings/[id] ~/findings/[id]/events/export ~/findings/export
      ~/findings/script ~/findings/totals
      ~/fleet ~/indexes ~/indexes/export ~/indexes/[id] ~/indexes/[id]/events/export ~/indexes/[id]/forecast
      ~/indexes/[id]/histograms/export ~/indexes/[id]/history ~/indexes/[id]/history/export ~/indexes/[id]/horizons
      ~/indexes/[id]/horizons/export ~/indexes/[id]/layouts ~/indexes/[id]/page-maps/export ~/indexes/[id]/probes
      ~/indexes/[id]/probes/export ~/indexes/[id]/thresholds ~/indexes/[id]/timings ~/indexes/[id]/timings/export
      ~/lab-runs ~/lab-runs/export ~/lab-runs/[id] ~/lab-runs/[id]/export ~/lab-runs/[id]/progress
      ~/maintenance-pause ~/openapi.json ~/operations ~/operations/export ~/operations/[id]
      ~/operations/[id]/steps/export ~/retention ~/runs ~/runs/export ~/runs/[id] ~/servers ~/servers/export
      ~/servers/[id] ~/servers/[id]/databases ~/servers/[id]/databases/export ~/servers/[id]/maintenance
      ~/servers/[id]/policy-plan ~/servers/[id]/policy-plan/export ~/servers/[id]/report ~/servers/[id]/thresholds
      ~/storage ~/tables ~/tables/export ~/tables/[id] ~/tables/[id]/partitions ~/trend ~/trend/export
      ~/tables/[id]/activity ~/servers/[id]/unscanned-indexes
      ~/tables/space ~/tables/space/export ~/tables/[id]/history ~/tables/[id]/history/export
    GET /indexes/[id]/recall ~/indexes/[id]/recall ~/indexes/[id]/recall/export ~/indexes/[id]/search-settings
    GET ~/indexes/[id]/integrity ~/servers/[id]/integrity
    GET ~/servers/[id]/advice ~/servers/[id]/statements ~/statements/[id] ~/statements/[id]/history ~/servers/[id]/statements/export
      ~/indexes/[id]/statements ~/indexes/[id]/proofs ~/servers/[id]/proofs ~/suggestions/[id]
    GET /indexes/[id]/integrity /servers/[id]/integrity
    GET /indexes/[id]/statements /servers/[id]/advisor /servers/[id]/advisor/statements /statements/[id]
    GET /servers/[id]/streaming ~/servers/[id]/speed-ups ~/servers/[id]/speed-ups/export ~/servers/[id]/timings
      ~/servers/[id]/timings/export
    GET,POST ~/tokens   DELETE ~/tokens/[id]   PUT ~/session/password`,
  operator: `GET /indexes/[id]/preview
    POST ~/alert-deliveries/[id]/retry ~/alert-silences ~/indexes/[id]/operation-previews ~/indexes/[id]/operations
      ~/indexes/[id]/probes ~/indexes/[id]/snapshots ~/indexes/[id]/timings ~/operations/[id]/cancel
      ~/runs/[id]/cancel ~/servers/[id]/snapshots ~/servers/[id]/test ~/servers/[id]/timings
      ~/alert-deliveries/[id]/discard ~/alert-channels/[id]/retry ~/alert-channels/[id]/discard
    PUT ~/indexes/[id]/thresholds ~/maintenance-pause ~/servers/[id]/thresholds
    POST ~/indexes/[id]/recall ~/servers/[id]/recall   PUT ~/indexes/[id]/search-settings
    POST ~/indexes/[id]/integrity ~/servers/[id]/integrity
    POST ~/servers/[id]/advice
    PATCH ~/findings ~/findings/[id]   DELETE ~/alert-silences/[id]`,
  admin: `GET /alerts/channels/[id] /alerts/channels/new /servers/[id]/edit /servers/new /settings/users
      /settings/users/[id] /suggestions/[id]/preview
    POST ~/suggestions/[id]/operation-previews ~/suggestions/[id]/operations
    POST ~/alert-channels ~/alert-channels/[id]/test ~/connection-strings ~/connection-tests ~/demo ~/lab-previews
      ~/lab-runs ~/lab-runs/[id]/cancel ~/lab-runs/[id]/resume ~/servers ~/servers/[id]/split ~/servers/[id]/plan/operations
    PUT ~/alert-settings ~/retention ~/servers/[id]/maintenance   PUT,DELETE ~/alert-channels/[id]
    PATCH,DELETE ~/servers/[id]   DELETE ~/lab-runs/[id]   GET,POST ~/users   GET,PATCH,DELETE ~/users/[id]`,
};
const RANKS = Object.keys(RULES);
const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];
const CATCH_ALL = "/api/v1/[...path]";

/** By path and method. */
const rules = {};
for (const [role, text] of Object.entries(RULES)) {
  let methods = [];
  for (const word of text.replaceAll("~", "/api/v1").split(/\s+/)) {
    if (!word.startsWith("/")) methods = word.split(",");
    else for (const method of methods) rules[word] = { ...rules[word], [method]: role };
  }
}

const inFiles = readdirSync(join(PACKAGE_ROOT, "app"), { recursive: true })
  .filter((file) => /(^|\/)(route|page)\.[jt]sx?$/.test(file))
  .map((file) => join("/", dirname(file)));
const declared = Object.values(ENDPOINTS).map(({ path }) => path.replace("{id}", "[id]"));
const found = [...new Set([...inFiles, ...declared])].map((path) => ({ path }));

const fixture = useSampleProduct();
const callers = [{ name: "nobody", rank: 0, headers: {} }];

beforeAll(async () => {
  const { product } = fixture;
  for (const role of RANKS.slice(1)) {
    await product.call("POST", "/session", loginOf(role));
    const { secret } = await product.call("POST", "/tokens", { name: "routes", role });
    const rank = RANKS.indexOf(role);
    callers.push({ name: role, rank, headers: { cookie: product.cookie } });
    callers.push({ name: `${role}'s token`, rank, headers: { authorization: `Bearer ${secret}` } });
  }
});

/** What would change something is sent an id that names nothing and a body that is not valid. */
async function call({ headers }, method, path) {
  const isRead = method === "GET";
  const response = await fetch(fixture.product.url + path.replace(/\[.*?\]/, isRead ? "1" : "999999"), {
    method,
    headers: { ...headers, "content-type": "application/json" },
    body: isRead ? undefined : "[]",
    redirect: "manual",
  });
  return { status: response.status, location: response.headers.get("location"), text: await response.text() };
}

function verdict({ status, location, text }) {
  if (status === 401 || location?.startsWith("/sign-in?next") || location === "/sign-in") return "sign in";
  // Whatever the role, tokens are managed with a session.
  if (status === 403) return text.includes("A token cannot do that") ? "allowed" : "forbidden";
  if (status === 405) return "no such method";
  return status < 500 ? "allowed" : `failed: ${text}`;
}

test("every endpoint, and every page in the file system, has a rule, and every rule has one", () => {
  const paths = found.map(({ path }) => path).filter((path) => path !== CATCH_ALL);
  expect(paths.sort()).toEqual(Object.keys(rules).sort());
});

/** The markup of a page's own content, after any redirects. */
async function open(address, role) {
  const { headers } = callers.find(({ name }) => name === role);
  const response = await fetch(fixture.product.url + address, { headers });
  expect(response.status, address).toBe(200);
  return /<main.*<\/main>/s.exec(await response.text())[0].replaceAll("<!-- -->", "");
}

test.for(Object.entries(ADDRESSES))("%s of 0.1.0 still shows %s", async ([address, text]) => {
  const content = await open(address, "admin");
  expect(content).toContain(text);
  const [, anchor] = address.split("#");
  if (anchor) expect(content).toContain(`id="${anchor}"`);
});

test("a viewer is offered nothing on a server or an index that the role may not do", async () => {
  const offers =
    />(Test connection|Snapshot now|Edit|Remove[^<]*|Pause[^<]*|Save[^<]*|Change thresholds|Rebuild…|Exact scan|Snooze[^<]*|Time [^<]*|Probe[^<]*)<\/(a|button)>/;
  const paths = ["/servers/1", "/servers/1/runs", "/servers/1/settings", "/servers/1/maintenance"];
  for (const path of [...paths, "/indexes/1", "/indexes/1/streaming", "/indexes/1/thresholds"]) {
    expect(await open(path, "admin"), path).toMatch(offers);
    expect(await open(path, "viewer"), path).not.toMatch(offers);
  }
});

/**
 * All who must be refused, and the least role that must not: a page in a session, and a route by token too.
 * A wrong method is refused before any role is looked at.
 */
function tellingCallers(path, least) {
  const isNeeded = ({ rank, headers }) =>
    rank < least || (rank === least && (!headers.authorization || path.startsWith("/api/")));
  return least < 0 ? [callers[0]] : callers.filter(isNeeded);
}

const LAST = ["/api/v1/demo", "/api/v1/session"];
const inOrder = found.toSorted((a, b) => LAST.indexOf(a.path) - LAST.indexOf(b.path));

test.for(inOrder)("$path answers each role as its rule says", async ({ path }) => {
  for (const method of METHODS) {
    const least = RANKS.indexOf(rules[path]?.[method]);
    const asking = IS_LONG ? callers : tellingCallers(path, least);
    const answers = await Promise.all(asking.map((caller) => call(caller, method, path)));
    for (const [at, caller] of asking.entries()) {
      const answer = answers[at];
      const label = `${method} as ${caller.name}`;
      const refusal = caller.rank === 0 ? "sign in" : "forbidden";
      if (path === CATCH_ALL) expect(answer.status, label).toBe(404);
      else if (least < 0) expect(verdict(answer), label).toBe("no such method");
      else expect(verdict(answer), label).toBe(caller.rank >= least ? "allowed" : refusal);
    }
  }
});
