// Asks for credentials when the server wants them, and keeps one user's work from the next.

import { authorization, authorize } from "./credentials.js";
import { forget, recall } from "./history.js";

const dialog = document.querySelector("#sign-in");
const signOut = document.querySelector("#sign-out");
let asking;

function clearTab() {
  forget();
  sessionStorage.clear();
  history.replaceState(null, "", location.pathname);
}

/** Resolves once the user has entered credentials. All the calls that were refused share one dialog. */
export function signIn() {
  asking ??= new Promise(resolve => {
    const takesOver = authorization() && recall().length > 0; // from someone whose credentials have lapsed
    forget();
    dialog.querySelector(".notice").hidden = !authorization();
    dialog.onclose = () => asking && !dialog.open && dialog.showModal(); // there is nothing to see behind it
    dialog.onsubmit = event => {
      event.preventDefault();
      const { user, secret } = event.target.elements;
      if (takesOver) clearTab();
      authorize(user.value, secret.value);
      if (takesOver) return location.reload();
      secret.value = "";
      signOut.hidden = false;
      asking = null;
      dialog.close();
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

signOut.hidden = !authorization();
signOut.onclick = () => {
  clearTab();
  location.reload();
};
