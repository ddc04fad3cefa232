{
  const byId = (id) => document.getElementById(id);
  // A question is [line, id, context, question, choices, label, the baseline's answers, the method's],
  // with one answer for each seed.
  const { labels, titles, contexts, questions } = JSON.parse(byId("disputed").textContent);
  const atOnce = 10;
  let matches, texts, lowerContexts;

  const add = (parent, tag, className, text = "") =>
    parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));

  const votes = (answers, choice) => answers.filter((answer) => answer === choice).length;
  const lead = (q) => Math.sign(votes(q[7], q[5]) / q[7].length - votes(q[6], q[5]) / q[6].length);

  function showMore() {
    const list = byId("questions");
    for (const [line, id, context, question, choices, label, ...sides] of matches.slice(list.children.length, list.children.length + atOnce)) {
      const card = add(list, "article", "short");
      add(card, "div", "faint", `${labels[line]} · ${id}`);
      if (contexts[context]) add(card, "div", "text", contexts[context]);
      add(card, "div", "text question", question);
      const options = add(card, "ol", "");
      options.type = "A";
      choices.forEach((choice, n) => {
        const item = add(options, "li", "");
        add(item, "span", n === label ? "text right" : "text", choice);
        if (n === label) add(item, "span", "faint", " correct");
        for (const [side, answers] of sides.entries()) {
          const share = answers.length > 1 ? ` ${votes(answers, n)} of ${answers.length}` : "";
          if (votes(answers, n)) add(item, "span", side ? "by method" : "by baseline", titles[line][side] + share);
        }
      });
    }
    byId("more").hidden = list.children.length >= matches.length;
  }

  function filter() {
    const [wanted, line, who] = ["search", "line", "who"].map((id) => byId(id).value.trim().toLowerCase());
    if (wanted) {
      texts ??= questions.map((q) => [q[1], q[3], ...q[4]].join("\n").toLowerCase());
      lowerContexts ??= contexts.map((text) => text.toLowerCase());
    }
    matches = questions.filter((q, n) =>
      (!line || q[0] === Number(line)) && (!who || lead(q) === Number(who)) &&
      (!wanted || texts[n].includes(wanted) || lowerContexts[q[2]].includes(wanted)));
    byId("found").value = `${matches.length.toLocaleString("en")} of ${questions.length.toLocaleString("en")}`;
    byId("questions").replaceChildren();
    showMore();
  }

  for (const id of ["search", "line", "who"]) byId(id).addEventListener("input", filter);
  byId("more").addEventListener("click", showMore);
  filter();
}
