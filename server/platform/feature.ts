import type { Command } from "commander";
import type { Logger } from "pino";
import type { z } from "zod";
import type { PasswordCommand } from "./connections/password-command.ts";
import type { MetricSet } from "./metrics.ts";
import type { Actor, Role } from "./model/access.ts";
import type { SendingSettings } from "./settings.ts";
import type { Vault } from "./store/key/vault.ts";
import type { RetentionRules } from "./store/retention-rules.ts";
import type { Versioned } from "./store/settings-versions.ts";
import type { Store } from "./store/store.ts";

/** What a subject adds to the product. `server/features.ts` lists them all, and nothing else does. */
export interface Feature {
  /** The heading of its endpoints in the OpenAPI document. */
  title?: string;
  endpoints?: Record<string, Endpoint>;
  commands?(program: Command, features: Features): void;
  /** What `serve` and `worker` start, and stop again. */
  jobs?: ((services: Services) => Stoppable)[];
  /** Made once for each process that opens the store, for work that runs in that process. */
  keeper?: new (
    services: Services,
  ) => Stoppable;
  listeners?: Listener[];
  metrics?: MetricSet;
  /** How the rows of each of its tables in the store go. */
  retention?: RetentionRules;
}

export type Features = readonly Feature[];

export interface Stoppable {
  /** Resolves once no work is under way. */
  stop(): Promise<void>;
}

/** What a process that has opened the store works with. */
export interface Services {
  features: Features;
  keepers: Stoppable[];
  dataDir: string;
  store: Store;
  vault: Vault;
  log: Logger;
  passwordCommand: PasswordCommand | null;
  sending: SendingSettings;
  /** The module that a second thread starts from, in a process whose main thread must stay free for requests. */
  threadEntry?: URL;
}

export function keeperOf<Keeper>({ keepers }: Services, kind: new (services: Services) => Keeper): Keeper {
  const keeper = keepers.find((one) => one instanceof kind);
  if (!keeper) throw new Error(`No feature declares ${kind.name} as its keeper.`);
  return keeper as Keeper;
}

/** One use of an endpoint, by a route, a page or a command. */
export interface Call extends Services {
  actor: Actor;
  /** Aborts when the client of a request has gone. Long reads stop then; changes are always finished. */
  signal?: AbortSignal;
}

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

export interface EndpointDetails<Input = unknown> {
  /** 200 unless given, and 204 for a DELETE. */
  status?: 200 | 201 | 202 | 204 | 303;
  query?: z.ZodType<Input>;
  body?: z.ZodType<Input>;
  /** No body at all then stands for `{}`. */
  isBodyOptional?: boolean;
  /** The id may be above 32 bits. */
  hasLongId?: boolean;
  /** The handler gives a `Download` of one of these media types. */
  files?: readonly string[];
  /** The path is not under `/api/v1`. */
  isAtRoot?: boolean;
  /** For settings that can be edited. A read then gives an ETag, and a save honours If-Match. */
  versioned?: Versioned;
  /** Its heading in the OpenAPI document, if that is not its feature's. */
  title?: string;
}

/** Routing, the check of role and input, the pages' API and the OpenAPI document all come from this. */
export interface Endpoint<Given extends unknown[] = unknown[], Answer = unknown> extends EndpointDetails {
  method: Method;
  path: string;
  /** The least that may call it, from a page too. */
  role: Role | "anyone";
  summary: string;
  status: NonNullable<EndpointDetails["status"]>;
  handle(call: Call, ...given: Given): Promise<Answer>;
}

interface Listener {
  event: object;
  hear(...given: unknown[]): Promise<unknown>;
}

/** How a subject tells the later ones what happened, without importing them. */
export interface FeatureEvent<Given extends unknown[]> {
  listen(hear: (...given: [...Given, services: Services]) => Promise<unknown>): Listener;
  /** Calls the listeners in turn. One that throws fails the caller, and undoes the caller's transaction if it is in one. */
  emit(services: Services, ...given: Given): Promise<void>;
}

export function defineEvent<Given extends unknown[]>(): FeatureEvent<Given> {
  const event: FeatureEvent<Given> = {
    listen: (hear) => ({ event, hear }),
    async emit(services, ...given) {
      for (const listener of services.features.flatMap(({ listeners = [] }) => listeners))
        if (listener.event === event) await listener.hear(...given, services);
    },
  };
  return event;
}

/** The dashboard is about to answer at this address, until the signal aborts. */
export const dashboardStarted = defineEvent<[url: string, interrupt: AbortSignal]>();
