// Exports a graph drawing as a PNG image with its legend.

import { getThemeColor } from "./graph.js";

const SCALE = 2;
const [MARGIN, LINE_HEIGHT, SYMBOL_SIZE] = [32, 36, 20];
const FONT = "24px Helvetica, Arial, sans-serif";

export async function renderGraphImage({ cy, legendEntries }) {
  const graphImage = await createImageBitmap(cy.png({ output: "blob", full: true, scale: SCALE, bg: "#fff" }));
  const canvas = new OffscreenCanvas(1, 1);
  const context = Object.assign(canvas.getContext("2d"), { font: FONT });
  const labelWidths = legendEntries.map(({ label }) => context.measureText(label).width + 2 * SYMBOL_SIZE);
  canvas.width = Math.max(graphImage.width, ...labelWidths) + 2 * MARGIN;
  canvas.height = graphImage.height + LINE_HEIGHT * legendEntries.length + 3 * MARGIN;
  // Resizing the canvas has reset the context.
  Object.assign(context, { font: FONT, textBaseline: "top", fillStyle: "#fff" });
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(graphImage, MARGIN, MARGIN);
  legendEntries.forEach((entry, index) =>
    drawLegendEntry(context, entry, graphImage.height + 2 * MARGIN + index * LINE_HEIGHT),
  );
  return canvas.convertToBlob();
}

function drawLegendEntry(context, { label, color, shape }, top) {
  context.fillStyle = color;
  context.beginPath();
  if (shape === "dash")
    [0, 0.9].forEach((x) => context.rect(MARGIN + x * SYMBOL_SIZE, top + SYMBOL_SIZE / 2, SYMBOL_SIZE / 2, 4));
  else context.roundRect(MARGIN, top, SYMBOL_SIZE, SYMBOL_SIZE, shape === "circle" ? SYMBOL_SIZE / 2 : 3);
  context.fill();
  context.fillStyle = getThemeColor("foreground");
  context.fillText(label, MARGIN + 2 * SYMBOL_SIZE, top);
}
