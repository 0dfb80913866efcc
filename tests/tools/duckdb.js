// Runs the SQL on stdin in DuckDB, and prints the rows of its last statement.
import { text } from "node:stream/consumers";
import { DuckDBInstance } from "@duckdb/node-api";

const database = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
const result = await (await database.connect()).runAndReadAll(await text(process.stdin));
for (const row of result.getRows()) console.log(row.join(" "));
