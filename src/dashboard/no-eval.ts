import { config } from "zod/v4/core";

// Zod would try `new Function` as each schema is made, which our content security policy forbids and reports.
config({ jitless: true });
