"""`%%devicelab` under a real ipykernel. wheel.check.ts runs this where the wheel is installed."""

import os
import signal
import time
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from jupyter_client.manager import start_new_kernel

TIMEOUT = 120
TF = 'import * as tf from "@tensorflow/tfjs";'


class Cell:
    def __init__(self, reply, messages):
        self.reply = reply
        skipped = ("status", "execute_input")
        self.outputs = [(m["msg_type"], m["content"]) for m in messages if m["msg_type"] not in skipped]
        self.data = [content["data"] for _, content in self.outputs if "data" in content]
        self.text = "".join(c.get("text") or c.get("data", {}).get("text/plain", "") for _, c in self.outputs)
        self.traceback = "\n".join(line for _, c in self.outputs for line in c.get("traceback", []))


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


class MagicChecks(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.manager, cls.client = start_new_kernel(TIMEOUT, "python3", cwd=folder.name)
        cls.addClassCleanup(cls.manager.shutdown_kernel)
        cls.addClassCleanup(cls.client.stop_channels)

    def setUp(self):
        self.python("%load_ext devicelab")

    def python(self, code, status="ok", on_output=lambda content: None, **options):
        messages = []

        def keep(message):
            messages.append(message)
            if message["msg_type"] == "stream":
                on_output(message["content"])

        options = {"allow_stdin": False, "stop_on_error": False, **options}
        reply = self.client.execute_interactive(code, output_hook=keep, timeout=TIMEOUT, **options)
        cell = Cell(reply["content"], messages)
        self.assertEqual(cell.reply["status"], status, cell.text + cell.traceback)
        return cell

    def cell(self, code, status="ok", **options):
        return self.python(f"%%devicelab\n{code}", status, **options)

    def processes(self):
        return [int(pid) for pid in self.cell("console.log(process.pid, process.ppid)").text.split()]

    def assert_ended(self, pids):
        deadline = time.monotonic() + TIMEOUT
        while any(map(is_running, pids)):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_cells_share_variables_and_python_expands_nothing(self):
        self.python("name = 'Python'")
        self.cell("const name: string = 'TypeScript'")
        self.assertEqual(self.cell("`${name} {name} $name é`;").text, "'TypeScript {name} $name é'")

    def test_streams_and_displays_keep_their_order(self):
        cell = self.cell("console.log('a'); display.html('<b>b</b>'); console.error('c'); 4")
        kinds = [content.get("name", kind) for kind, content in cell.outputs]
        self.assertEqual(kinds, ["stdout", "display_data", "stderr", "display_data"])
        self.assertEqual(
            self.cell("display.clear({ wait: true })").outputs, [("clear_output", {"wait": True})]
        )

    def test_much_output_arrives_whole(self):
        cell = self.cell("for (let i = 0; i < 50_000; i++) console.log(i)")
        self.assertEqual(cell.text.split(), [str(i) for i in range(50_000)])

    def test_a_late_type_warning_goes_under_its_own_cell(self):
        request = self.client.execute("%%devicelab\nconst wrong: string = 1")
        text = ""
        while "not assignable" not in text:
            message = self.client.get_iopub_msg(timeout=TIMEOUT)
            text = message["content"].get("data", {}).get("text/plain", "")
        self.assertEqual(message["parent_header"]["msg_id"], request)
        self.assertIn("line 2", text)

    def test_a_plot_has_a_picture_and_is_updated_in_place(self):
        [(_, shown)] = self.cell('import { plot } from "devicelab"; const figure = plot([1, 2])').outputs
        [(kind, update)] = self.cell("figure.append(7)").outputs
        self.assertIn("<svg", shown["data"]["image/svg+xml"])
        self.assertEqual((kind, update["transient"]), ("update_display_data", shown["transient"]))
        self.assertEqual(update["data"]["application/vnd.devicelab.plot.v1+json"]["data"][0]["y"], [1, 2, 7])

    def test_a_profile_needs_no_extension(self):
        self.cell(TF)
        code = "%%device sim:t4\n%%profile\nvoid tf.tensor(new Float32Array(1e6)).square().dataSync()"
        profile = self.cell(code).data[-1]
        self.assertEqual(
            profile["application/vnd.devicelab.profile.v1+json"]["transfers"]["h2d"]["bytes"], 4e6
        )
        self.assertRegex(profile["text/html"], "(?s)<svg.*Square")
        self.assertNotIn("<script", profile["text/html"])

    def test_an_error_names_the_notebooks_cell_and_line_and_no_python(self):
        cell = self.cell("const kept = 5;\nthrow new RangeError('too far');", "error")
        self.assertEqual((cell.reply["ename"], cell.reply["evalue"]), ("RangeError", "too far"))
        self.assertIn(f"cell {cell.reply['execution_count']}, line 3", cell.traceback)
        self.assertNotIn("magic.py", cell.traceback)
        self.assertEqual(self.cell("kept").text, "5")

    def test_an_interrupt_ends_the_cell_and_keeps_variables(self):
        for endless in ("while (true) turns++", "await new Promise(() => {})"):
            code = f"let turns = 1; console.log('go'); {endless}"
            cell = self.cell(code, "error", on_output=lambda _: self.manager.interrupt_kernel())
            self.assertEqual(cell.reply["ename"], "Interrupted")
            self.assertEqual(self.cell("turns > 0").text, "true")
        code = "import time; print('go', flush=True); time.sleep(100)"
        cell = self.python(code, "error", on_output=lambda _: self.manager.interrupt_kernel())
        self.assertEqual(cell.reply["ename"], "KeyboardInterrupt")

    def test_a_prompt_is_answered_interrupted_or_refused(self):
        code = "(await prompt('Name')).toUpperCase()"
        answer = {"allow_stdin": True, "stdin_hook": lambda _: self.client.input("ada")}
        self.assertEqual(self.cell(code, **answer).text, "'ADA'")
        interrupt = {"allow_stdin": True, "stdin_hook": lambda _: self.manager.interrupt_kernel()}
        self.assertEqual(self.cell(code, "error", **interrupt).reply["ename"], "Interrupted")
        self.assertIn("prompt", self.cell(code, "error").reply["evalue"])

    def test_a_restart_keeps_only_pythons_variables(self):
        self.python("kept = 1")
        self.cell("const lost = 1")
        before = self.processes()
        self.python("%devicelab restart")
        self.assert_ended(before)
        self.assertEqual(self.cell("'lost' in globalThis").text, "false")
        self.assertEqual(self.python("kept").text, "1")

    def test_a_kernel_that_died_says_so_and_is_replaced(self):
        os.kill(self.processes()[1], signal.SIGKILL)
        self.assertIn("variables are lost", self.cell("1", "error").reply["evalue"])
        self.assertEqual(self.cell("1 + 1").text, "2")

    def test_the_kernel_ends_with_the_extension_or_with_python(self):
        before = self.processes()
        self.python("%reload_ext devicelab")
        self.assert_ended(before)
        before = self.processes()
        self.manager.restart_kernel(now=True)
        self.client.wait_for_ready(TIMEOUT)
        self.assert_ended(before)

    def test_a_file_of_the_course_is_copied_but_never_over_another(self):
        self.python("%devicelab copy models/fashion.onnx")
        copy = self.folder / "models" / "fashion.onnx"
        self.assertGreater(copy.stat().st_size, 1000)
        copy.write_text("mine")
        self.python("%devicelab copy models/fashion.onnx")
        self.assertEqual(copy.read_text(), "mine")

    def test_misuse_gets_a_remedy(self):
        for code, remedy in [
            ("%%devicelab const a = 1\na", "next line"),
            ("%devicelab 1 + 1", "start a cell with %%devicelab"),
            ("%devicelab copy ../package.json", "has no file"),
        ]:
            self.assertIn(remedy, self.python(code, "error").text)


if __name__ == "__main__":
    unittest.main()
