/** The client for Node: also WebSockets, folders, and authorities of your own. */

import { Client, taskPath } from "../client.js";
import type { Link, Options } from "../link.js";
import type { Platform, Progress } from "../platform.js";
import { Connections, type Route } from "./connections.js";
import type { Saved } from "./download.js";
import { Rpc } from "./rpc.js";

export * from "../exports.js";
export type { Saved };

export interface NodeOptions extends Options, Route {}

export class AgentClient extends Client {
  constructor(endpoint: string, options: NodeOptions = {}) {
    super(endpoint, options, (link) => platform(link, options));
  }

  /** Nothing is written outside `folder`, and local work is never replaced. */
  async saveArtifacts(
    taskId: string,
    folder: string,
    { progress, signal }: { progress?: Progress; signal?: AbortSignal } = {},
  ): Promise<Saved> {
    const { save } = await import("./download.js");
    const chunks = this.download("GET", `${taskPath(taskId)}/artifacts`, signal);
    return save(chunks, folder, progress, this.starts.of(taskId));
  }
}

function platform(link: Link, route: Route): Platform {
  const connections = new Connections(link, route);
  const rpc = new Rpc(link, connections.options);
  return {
    send: (request) => connections.send(request),
    isPatient: true,
    rpc: () => rpc,
    pack: async (path, options) => (await import("./pack.js")).pack(path, options),
    close() {
      connections.close();
      rpc.close();
    },
  };
}
