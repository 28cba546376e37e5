import { defineConfig } from "vitest/config";
import everyday, { SLOW } from "../vitest.config.ts";

export default defineConfig({ test: { ...everyday.test, include: SLOW, exclude: [] } });
