// Python has drawn every frame; this only chooses which to show. Names go in as textContent.
const numbers = JSON.parse(document.getElementById("numbers").textContent);
const byId = (id) => document.getElementById(id);

/** How a value comes from the map above it. */
function working({ pool, power, ramp, norm }, pooled, value) {
  const short = (number) => Number(number.toPrecision(2));
  const raised = pooled ** power;
  const steps = [`The map's ${pool} there is ${short(pooled)}.`];
  if (power !== 1)
    steps.push(`${power === 0.5 ? "Its square root" : `To the power ${power}, that`} is ${short(raised)}.`);
  if (ramp) {
    const ramped = Math.min(Math.max((raised - ramp[0]) / (ramp[1] - ramp[0]), 0), 1);
    steps.push(`On a ramp that is 0 up to ${ramp[0]} and 1 from ${ramp[1]}, that is ${short(ramped)}.`);
  }
  if (norm) steps.push(`Once the ${norm}'s numbers are scaled to length 1, it is ${short(value)}.`);
  return steps.join(" ");
}

function browseVocabulary({ sentences, layouts }) {
  const section = byId("vocabulary");
  const articles = section.querySelectorAll("article");
  const slider = byId("region");
  const chosen = (name) => Number(section.querySelector(`[name=${name}]:checked`).value);

  function regionBox(region, index, share) {
    const box = document.createElement("i");
    const [left, top, width, height] = region.box.map((percent) => `${percent}%`);
    Object.assign(box.style, { left, top, width, height });
    box.className = index === slider.valueAsNumber ? "box" : "cell";
    box.style.setProperty("--share", region.finest ? share : 0);
    box.dataset.index = index;
    return box;
  }

  function update(event) {
    const [image, current] = [chosen("image"), chosen("sentence")];
    const sentence = sentences[current];
    section.style.setProperty("--frame", image);
    articles.forEach((article, index) => (article.hidden = index !== current));
    for (const peak of articles[current].querySelectorAll(".peak")) {
      peak.textContent = peak.dataset.peaks.split(" ")[image];
    }
    byId("dimensions").hidden = !sentence.values;
    if (!sentence.values) return;
    const [regions, values] = [layouts[sentence.layout], sentence.values[image]];
    const peak = Math.max(...values);
    const isAlone = regions.length === 1;
    byId("several").hidden = isAlone;
    slider.max = regions.length - 1;
    byId("brightest").textContent = peak;
    if (!event || event.target.type === "radio") slider.value = values.indexOf(peak);
    const place = slider.valueAsNumber;
    byId("regions").replaceChildren(
      ...regions
        .map((region, index) => regionBox(region, index, isAlone ? 0 : values[index] / (peak || 1)))
        .filter((_, index) => regions[index].finest || index === place),
    );
    const [english, name, value] = byId("dimension").querySelectorAll("span, code, b");
    // The English of a sentence with one dimension has its place already.
    const where = isAlone ? "" : `, ${regions[place].where}`;
    english.textContent = sentence.english + where;
    name.textContent = sentence.name + regions[place].name;
    value.textContent = values[place];
    byId("working").textContent = working(sentence, sentence.pooled[image][place], values[place]);
    slider.setAttribute("aria-valuetext", regions[place].where);
  }

  section.addEventListener("input", update);
  byId("regions").addEventListener("click", (event) => {
    if (event.target.dataset.index === undefined) return;
    slider.value = event.target.dataset.index;
    update(event);
  });
  const chips = section.querySelector(".chips");
  chips.scrollTop = chips.querySelector(":checked").parentNode.offsetTop - chips.clientHeight / 2;
  update();
}

function turnProbe({ angles, article, period, responses }) {
  const section = byId("probe");
  const slider = byId("angle");
  const channels = section.querySelectorAll(".channel");

  function update() {
    const frame = slider.valueAsNumber;
    section.style.setProperty("--frame", frame);
    section.style.setProperty("--turn", `${(100 * angles[frame]) / period}px`);
    byId("degrees").textContent = `${angles[frame]}°`;
    byId("article").textContent = `${article[frame]}°`;
    slider.setAttribute("aria-valuetext", `${angles[frame]} degrees`);
    channels.forEach((channel, index) => {
      channel.querySelector(".response").textContent = responses[index][frame];
    });
  }

  slider.addEventListener("input", update);
  for (const chart of section.querySelectorAll("svg")) {
    const follow = (event) => {
      const { left, width } = chart.getBoundingClientRect();
      slider.value = Math.round((((event.clientX - left) / width) * period) / angles[1]);
      update();
    };
    chart.addEventListener("click", follow);
    chart.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" && event.buttons === 1) follow(event);
    });
  }
  update();
}

if (numbers.vocabulary) browseVocabulary(numbers.vocabulary);
turnProbe(numbers.probe);
