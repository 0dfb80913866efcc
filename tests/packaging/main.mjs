// The tests run in one process, so that the release is packed and published only once. Start them with tests/packaging/run.
import "./pack.test.mjs";
import "./publish.test.mjs";
import "./launch.test.mjs";
import "./action.test.mjs";
import "./hook.test.mjs";
import "./workflows.test.mjs";
