// Light or dark: as the system is, until the user chooses. Fires "themechange" on the window, for the charts.

const key = "gamay.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const button = document.querySelector("#theme");

function apply() {
  const theme = localStorage.getItem(key) ?? (system.matches ? "dark" : "light");
  const other = theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  button.textContent = other === "dark" ? "Dark theme" : "Light theme";
  button.onclick = () => {
    localStorage.setItem(key, other);
    apply();
  };
  dispatchEvent(new Event("themechange"));
}

system.onchange = apply;
apply();
