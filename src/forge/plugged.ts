import type { ForgeConfig } from "../domain/forge.ts";
import { Plugged } from "../domain/plugged.ts";
import type { Redactor } from "../domain/redactor.ts";
import type { Forge } from "./forge.ts";

export type ForgeFactory = (config: ForgeConfig, secret: string | undefined, redactor: Redactor) => Forge;

export const PLUGGED_FORGES = new Plugged<ForgeFactory>("forge");
