import type Docker from "dockerode";
import type { Inventory } from "../backend.ts";
import { ifMissing } from "./engine.ts";

/** No box waits this long to be started, or to be removed by its worker after it has stopped. */
const IDLE_MS = 3600_000;

/** All that Pullwright has on the engine, which other deployments may share. */
export async function dockerInventory(docker: Docker): Promise<Inventory> {
  const [containers, images] = await Promise.all([
    docker.listContainers({ all: true, filters: { label: ["pullwright.job"] } }),
    docker.listImages({ filters: { reference: ["pullwright-snapshot"] } }),
  ]);
  return {
    boxes: containers.map(({ Id, Names, Labels, State, Created }) => ({
      owner: { jobId: String(Labels["pullwright.job"]), attempt: Number(Labels["pullwright.attempt"]) },
      isAbandoned: State !== "running" && Date.now() - Created * 1000 > IDLE_MS,
      async remove() {
        await docker.getContainer(Id).remove({ force: true, v: true }).catch(ifMissing);
        // A read-only box has a volume of its own name.
        await docker.getVolume(String(Names[0]).slice(1)).remove().catch(ifMissing);
      },
    })),
    snapshots: images.flatMap(({ RepoTags, Created }) =>
      (RepoTags ?? [])
        .filter((id) => id.startsWith("pullwright-snapshot:"))
        .map((id) => ({ id, createdAt: Created * 1000 })),
    ),
  };
}
