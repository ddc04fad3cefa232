{
  const box = document.getElementById("search");
  const cards = [...document.querySelectorAll("article")];
  let texts;
  box.addEventListener("input", () => {
    texts ??= cards.map((card) => card.textContent.toLowerCase());
    const wanted = box.value.trim().toLowerCase();
    let found = 0;
    cards.forEach((card, n) => { found += !(card.hidden = !texts[n].includes(wanted)); });
    document.getElementById("found").value = wanted ? `${found} found` : "";
  });
}
