// The file that a student hands in: File > Save and Export Notebook As > HTML, with "Sanitize HTML output" left on.
import { readdirSync, readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type CellSpec, writeNotebook } from "../support/notebook-page";
import { releasedBundles } from "./released";
import { backToMain, IMPORTS, lab, notebook, page } from "./stage";

const FIGURE = btoa(
  '<svg xmlns="http://www.w3.org/2000/svg" width="200" height="120"><circle cx="60" cy="60" r="50"/></svg>',
);
const MARKDOWN = `# Report

A paragraph about \`<p>\` and a < b.

![A figure](data:image/svg+xml;base64,${FIGURE})

<details><summary>Which is faster?</summary>

The card.

</details>

| size | winner |
|---|---|
| 1 | cpu |

- [x] Measure
- [ ] Explain

3. Third

<center><u>Under</u> <mark>marked</mark> <font color="red">red</font></center>`;

/** The form of an Observable Plot that has a legend and a caption. */
const PLOT_FIGURE = `<figure><div><style>:where(.swatch > svg) { margin: 0 }</style>even</div>
<svg aria-label="Bars" width="90" height="90"><style>text { fill: red }</style><rect width="9" height="9"></rect></svg>
<figcaption>Squares</figcaption></figure>`;

const LAB_FIGURES = readdirSync("notebooks")
  .filter((name) => name.endsWith(".ipynb"))
  .flatMap((name) => JSON.parse(readFileSync(`notebooks/${name}`, "utf8")).cells)
  .filter(({ attachments }) => attachments);
const LAB_TEXT = {
  markdown: LAB_FIGURES.map(({ source }) => source.join("")).join("\n\n"),
  attachments: Object.assign({}, ...LAB_FIGURES.map(({ attachments }) => attachments)),
};

const CELLS = {
  run: `%%profile
const net = tf.sequential({ layers: [tf.layers.dense({ units: 64, inputShape: [256] }), tf.layers.dense({ units: 8 })] }); // a line that is wider than the page
for (let step = 0; step < 30; step++) tf.tidy(() => {
  const x = tf.tensor(new Float32Array(512 * 256), [512, 256]); // <b>batch</b>
  (net.apply(x) as tf.Tensor).sum().dataSync();
});`,
  compiled: `%%profile
const predict = require("devicelab").compile((x) => net.apply(x));
for (let step = 0; step < 3; step++) tf.tidy(() => void predict(tf.ones([8, 256])));`,
  comparison: "%%profile --compare sim,sim:t4\ntf.ones([64, 64]).square().sum()",
  sweep: "%%profile --compare sim,sim:t4 --sweep n=8,64\ntf.ones([n, n]).square().sum()",
  plot: 'plot({ type: "bar", x: ["1", "32"], y: [1, 2] }, { title: "Two bars" });',
  check: 'await require("devicelab").check("Exercise", (goals) => goals.equal("waits", 3, 1, "Try again."));',
  devices: "%device",
  images: '(await require("devicelab").datasets.fashionMnist({ train: 8, test: 8 })).train.show(3)',
  tensor: "tf.linspace(0, 1, 256).reshape([16, 16, 1])",
  element: `({ nodeType: 1, outerHTML: '<svg aria-label="A dot" width="90" height="90"><circle r="50"></circle></svg>' })`,
  figure: `({ nodeType: 1, outerHTML: ${JSON.stringify(PLOT_FIGURE)} })`,
};

/** What the sanitiser is there to stop. */
const ACTIVE = `<p onclick="ran()" style="color:red;position:fixed;background:url(/x)">text</p><script>ran()</script>
<img src="/x"><img src="data:image/png;base64,AA" onerror="ran()"><svg onload="ran()"><script>ran()</script></svg>
<a title='<img src="data:image/png;base64,AA" alt="\\' onfocus=ran() ">'>link</a><details ontoggle="ran()"></details>`;

/** JupyterLab, as it shows the notebook, asks for that missing image. */
const JUPYTERLAB_FETCHES = /^console: Failed to load resource: .*\/x\)$/;

async function exportThroughMenu(): Promise<string> {
  await page.getByRole("menuitem", { name: "File", exact: true }).click();
  for (const hasText of [/^Save and Export/, /^HTML$/])
    await page.locator(".lm-Menu-itemLabel", { hasText }).click();
  expect(
    await page.locator(".jp-Dialog", { hasText: "Sanitize HTML output" }).getByRole("checkbox").isChecked(),
  ).toBe(true);
  // The file comes in a new tab, which closes at once.
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.locator(".jp-mod-accept").click(),
  ]);
  return readFileSync(await download.path(), "utf8");
}

export function exportSuite() {
  let file: Page;
  const names = ["markdown", "labs", ...Object.keys(CELLS), "released run", "released sweep", "active"];
  const cell = (name: string) => file.locator(`[id="cell-id=cell-${names.indexOf(name)}"]`);
  const part = (name: string) => cell(name).locator(".jp-OutputArea-output, .jp-MarkdownOutput");
  const pictures = (name: string) =>
    part(name)
      .locator("img")
      .evaluateAll((all: HTMLImageElement[]) =>
        all.filter((image) => image.naturalWidth > 0 && image.height > 60).map(({ alt }) => alt),
      );
  const headings = (name: string) => part(name).locator("table th").allTextContents();

  beforeAll(async () => {
    await notebook.run(`${IMPORTS}\n%device sim:t4`);
    const cells: CellSpec[] = [{ markdown: MARKDOWN }, LAB_TEXT];
    for (const source of Object.values(CELLS)) {
      await notebook.run(source);
      cells.push({ source, shows: (await notebook.outputs()).findLast(({ data }) => data)!.data! });
    }
    await notebook.run("%device cpu");
    cells.push(
      ...[...releasedBundles(), { "text/html": ACTIVE }].map((shows) => ({ source: "// saved", shows })),
    );
    writeNotebook(lab, "hand-in.ipynb", cells);
    await notebook.open("hand-in.ipynb", { kernel: false });
    const html = await exportThroughMenu();
    await backToMain();
    expect(lab.problems.splice(0).filter((problem) => !JUPYTERLAB_FETCHES.test(problem))).toEqual([]);
    // The file names MathJax and other scripts on the web, so it is read offline.
    file = await page.context().browser()!.newPage({ javaScriptEnabled: false, offline: true });
    await file.setContent(html);
  });
  afterAll(() => file?.close());

  test("no markup is printed as text", async () => {
    for (const name of names.slice(0, -1)) {
      const text = (await part(name).innerText()).replace("<p> and", "").replace("<b>batch</b>", "");
      expect(text, name).not.toMatch(/<\/?[a-z]/);
    }
  });

  test("every chart is a picture", async () => {
    const titled = (...titles: string[]) =>
      expect.arrayContaining(titles.map((title) => expect.stringContaining(title)));
    expect(await pictures("run")).toEqual(
      titled("Time in ops by layer", "Host and device", "Bytes copied", "Tensor memory", "Roofline"),
    );
    expect(await pictures("comparison")).toEqual(titled("Time on each device"));
    expect(await pictures("sweep")).toEqual(titled("Time by n"));
    expect(await pictures("plot")).toHaveLength(1);
    expect(await pictures("images")).toHaveLength(3);
    expect(await pictures("tensor")).toEqual(titled("0 is black and 1 is white"));
    expect(await pictures("element")).toEqual(["A dot"]);
    expect(await pictures("figure")).toEqual(["Bars"]);
    expect((await part("figure").innerText()).split(/\s+/).filter(Boolean)).toEqual(["even", "Squares"]);
    expect(await pictures("released run")).toEqual(titled("Bytes copied", "Tensor memory", "Roofline"));
    expect(await pictures("released sweep")).toEqual(titled("Time by batch"));
  });

  test("tables keep their headings, and a check its verdict", async () => {
    for (const name of ["run", "released run"])
      expect(await headings(name)).toEqual(expect.arrayContaining(["op", "calls", "FLOPs"]));
    expect(await headings("run")).toEqual(expect.arrayContaining(["layer", "parameters"]));
    expect(await part("compiled").locator("details th").allTextContents()).toContain("op");
    for (const name of ["comparison", "sweep", "released sweep", "devices"])
      expect(await headings(name)).toContain("device");
    expect(await part("run").innerText()).toContain("// <b>batch</b>");
    expect(await part("check").innerText()).toMatch(/not solved yet\s+✗ waits.*\s+Hint: Try again/);
  });

  test("markdown keeps its heading, figure, quiz and table", async () => {
    expect(await part("markdown").locator("h1").textContent()).toMatch(/^Report/);
    expect(await part("markdown").locator("p").first().textContent()).toBe(
      "A paragraph about <p> and a < b.",
    );
    expect(await pictures("markdown")).toEqual(["A figure"]);
    expect(await headings("markdown")).toEqual(["size", "winner"]);
    expect(await part("markdown").locator("ul li").allInnerTexts()).toEqual(["☑ Measure", "☐ Explain"]);
    expect(await part("markdown").locator("ol").getAttribute("start")).toBe("3");
    const answer = part("markdown").getByText("The card.");
    expect(await answer.isVisible()).toBe(false);
    await part("markdown").locator("summary").click();
    expect(await answer.isVisible()).toBe(true);
  });

  test("no code and no table is cut off", async () => {
    for (const name of Object.keys(CELLS)) {
      const hidden = await cell(name)
        .locator(".jp-InputArea-editor, .highlight pre, div:has(> table)")
        .evaluateAll((all) => all.map((box) => box.scrollWidth - box.clientWidth));
      expect(Math.max(...hidden), name).toBe(0);
    }
  });

  test("every figure of the labs is there", async () => {
    expect(await pictures("labs")).toHaveLength(readdirSync("notebooks/figures").length);
  });

  test("it is still sanitised", async () => {
    const found = await part("active")
      .locator("*")
      .evaluateAll((all) =>
        all.flatMap((node) => [
          node.localName,
          ...[...node.attributes].map(({ name, value }) => `${name}=${value}`),
        ]),
      );
    expect(found).toEqual(expect.arrayContaining(["style=color:red;", "href=/x"]));
    expect(
      found.filter((each) => /^(script|svg|on\w+=|src=(?!data:image\/)|style=.*(url|position))/.test(each)),
    ).toEqual([]);
  });
}
