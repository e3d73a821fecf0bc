import { Fragment, type ReactNode } from "react";
import type { WatchedDatabase } from "@/server/catalog/model/listing.ts";
import { formatNames } from "@/server/platform/format/quantities.ts";
import { Link } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";

const MOST_NAMES = 3;

/** Says where the databases are that another server watches, because it is the same node. */
export function DuplicateNotice({ databases }: { databases: WatchedDatabase[] }): ReactNode {
  const others = new Map(
    databases.flatMap(({ watchedThrough: other }) => (other ? [[other.serverId, other.name]] : [])),
  );
  if (others.size === 0) return null;
  const namesThrough = (serverId: number): string[] =>
    databases.flatMap(({ name, watchedThrough }) => (watchedThrough?.serverId === serverId ? name : []));
  return (
    <Notice tone="neutral" title="This node was added more than once">
      {[...others].map(([serverId, name]) => (
        <Fragment key={serverId}>
          <Link className="link" href={`/servers/${serverId}`}>
            {name}
          </Link>{" "}
          watches {formatNames(namesThrough(serverId), MOST_NAMES)}.{" "}
        </Fragment>
      ))}
      A database counts once, so its figures, findings and rebuilds are there. It moves here if that server is
      paused or removed, excludes it, or is refused by it.
    </Notice>
  );
}
