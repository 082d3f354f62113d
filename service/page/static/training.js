// A bench's labelled recordings, and the way from them to a better model.

import { get, post, repeat } from "./api.js";
import { ask, h, show } from "./dom.js";
import { labelRow } from "./labels.js";
import { duration, link, moment, rpm } from "./words.js";

const REST_MS = 5000;

export function trainingView(bench, signal) {
  const [listed, next] = ["labelled", "retrain"].map((id) => h("section.card.stack", { id }));
  const outcome = h("p", { role: "status" });
  const button = h("button", { onclick: sample }, "Take a healthy sample now");
  const hurry = repeat(
    signal,
    () => REST_MS,
    () => get("labels", { bench }).then(draw, (failure) => show(listed, h("p", failure.message))),
  );

  async function sample() {
    const text =
      "The next seconds of signal are saved as “Healthy”. Do this only if you know that the motor is sound.";
    if ((await ask("Take a healthy sample", text, ["The motor is sound"])) === null) return;
    button.disabled = true;
    show(outcome, "Recording. Hold the speed steady.");
    try {
      const { seconds, speed_rpm } = await post("sample", { bench });
      show(outcome, `Added ${duration(seconds)} at ${rpm(speed_rpm)}.`);
    } catch (failure) {
      if (failure.status) show(outcome, h("span.badge.warning", "Not added"), ` ${failure.message}`);
      else show(outcome, "No answer came. The list shows whether the sample was added.");
    }
    button.disabled = false;
    hurry();
  }

  function draw({ path, rows, choices, problem, command }) {
    const about = ({ file, recorded, speed_rpm }) =>
      [Date.parse(recorded) ? moment(Date.parse(recorded) / 1000) : file, speed_rpm && rpm(speed_rpm)]
        .filter(Boolean)
        .join(", ");
    show(
      listed,
      h("h2", "Labelled recordings"),
      h("p", problem),
      rows.map((row) => labelRow(bench, row, about(row), choices, hurry)),
      h(
        "p.quiet.small",
        rows.length
          ? `They are listed in ${path}`
          : "None yet. Label an alarm's capture, or take a healthy sample.",
      ),
    );
    const how =
      "Run this on the daemon's computer. It trains with the bench's settings, on these recordings and those " +
      "of the running model. It prints both models' verdicts, and loads the new one only if it is no worse. " +
      "Some of the recordings must be healthy ones.";
    show(next, rows.length > 0 && [h("h2", "Retrain"), h("p", how), h("code.command", command)]);
  }

  const title = h("h1", h("a", { href: link("bench", { name: bench }) }, bench), " · Training");
  return {
    elements: [h("section.card.stack", h("div.row", title, button), outcome), listed, next],
    update() {},
  };
}
