// A table that is filtered and sorted. Only one page of its rows is in the document at a time, except in print.

const PAGE_SIZE = 50;
const lists = [];

class List {
  constructor(section, rows, { sortBy, value, keep, draw, elsewhere = () => [] }) {
    Object.assign(this, { section, rows, value, keep, draw, elsewhere, page: 0 });
    this.search = find(".search", section);
    this.choices = [...section.querySelectorAll(".controls select")];
    for (const heading of section.querySelectorAll("[data-sort]")) {
      heading.onclick = () => this.sort(heading);
    }
    for (const control of [this.search, ...this.choices]) control.oninput = () => this.filter();
    find(".previous", section).onclick = () => this.turnTo(this.page - 1);
    find(".next", section).onclick = () => this.turnTo(this.page + 1);
    find(".page", section).onchange = (event) => this.turnTo(Math.floor(event.target.value) - 1);
    addEventListener("beforeprint", () => section.hidden || this.drawRows(0, this.shown.length));
    addEventListener("afterprint", () => this.show(this.page));
    this.sort(find(`[data-sort="${sortBy}"]`, section));
    lists.push(this);
  }

  sort(heading, order) {
    const key = heading.dataset.sort;
    const current = heading.getAttribute("aria-sort");
    const descends = current ? current === "ascending" : heading.matches(".num") || key === "review";
    order ??= descends ? "descending" : "ascending";
    find("[aria-sort]", this.section)?.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", order);
    const compare = heading.matches(".num") ? (a, b) => a - b : natural;
    this.rows.sort((a, b) => (order === "descending" ? -1 : 1) * compare(this.value(a, key), this.value(b, key)));
    this.filter();
  }

  matching(text) {
    const wanted = text.trim().normalize().toLowerCase();
    return this.rows.filter((row) => row.searchable.includes(wanted));
  }

  /** A search also says where its other matches are, so that a file never seems to be missing. */
  filter() {
    const text = this.search.value.trim();
    const matches = this.matching(text);
    this.shown = matches.filter(this.keep);
    const hidden = matches.length - this.shown.length;
    const hints = text ? this.elsewhere(text) : [];
    if (text && hidden) hints.push(link(`${whole(hidden)} hidden by the filters`, () => this.findOnly(text)));
    find(".elsewhere", this.section).replaceChildren(...hints);
    this.show(0);
  }

  findOnly(text) {
    for (const choice of this.choices) choice.value = "";
    this.search.value = text;
    this.filter();
  }

  turnTo(page) {
    this.show(page);
    this.section.scrollIntoView();
  }

  show(page) {
    const last = Math.max(0, Math.ceil(this.shown.length / PAGE_SIZE) - 1);
    this.page = Math.min(Math.max(page, 0), last);
    this.drawRows(this.page * PAGE_SIZE, PAGE_SIZE);
    Object.assign(find(".page", this.section), { value: this.page + 1, max: last + 1 });
    find(".previous", this.section).disabled = this.page === 0;
    find(".next", this.section).disabled = this.page === last;
  }

  drawRows(start, most) {
    const rows = this.shown.slice(start, start + most);
    const body = document.createDocumentFragment();
    for (const row of rows) body.append(this.draw(row));
    find("tbody", this.section).replaceChildren(body);
    const [from, to, all] = [start + 1, start + rows.length, this.shown.length].map(whole);
    find(".shown", this.section).textContent = rows.length ? `${from} to ${to} of ${all}` : "No match in this list";
  }

  /** Turn to a row's page, and give its line of the table. */
  reach(row) {
    const position = this.shown.indexOf(row);
    if (position < 0) return undefined;
    const page = Math.floor(position / PAGE_SIZE);
    if (page !== this.page) this.show(page);
    return find("tbody", this.section).children[position % PAGE_SIZE];
  }

  get place() {
    const heading = find("[aria-sort]", this.section);
    const values = [this.search, ...this.choices].map((control) => control.value);
    return { values, key: heading.dataset.sort, order: heading.getAttribute("aria-sort"), page: this.page };
  }

  set place({ values, key, order, page }) {
    [this.search, ...this.choices].forEach((control, index) => (control.value = values[index]));
    this.sort(find(`[data-sort="${key}"]`, this.section), order);
    this.show(page);
  }
}
