// The protocol puts the kernel's counter in every reply, and JupyterLab copies it into the prompt. A cell
// that was skipped after an error would then show the failed cell's number, as if it had run.
import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import type { ICodeCellModel } from "@jupyterlab/cells";
import { NotebookActions } from "@jupyterlab/notebook";

export const skippedCellsPlugin: JupyterFrontEndPlugin<void> = {
  id: "devicelab:skipped-cells",
  description: "Leaves the prompt of a skipped cell empty.",
  autoStart: true,
  activate() {
    NotebookActions.executed.connect((_, { cell, error }) => {
      if (error?.errorName === "ExecutionAborted") (cell.model as ICodeCellModel).executionCount = null;
    });
  },
};
