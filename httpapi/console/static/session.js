// Asks for credentials when the server wants them. They last as long as the browser's tab.

import { forget } from "./history.js";

const key = "gamay.authorization";
const dialog = document.querySelector("#sign-in");
const signOut = document.querySelector("#sign-out");
let asking;

export const authorization = () => sessionStorage.getItem(key);

function header({ user, secret }) {
  const utf8 = text => String.fromCharCode(...new TextEncoder().encode(text));
  return user.value ? `Basic ${btoa(utf8(`${user.value}:${secret.value}`))}` : `Bearer ${utf8(secret.value.trim())}`;
}

/** Resolves once the user has entered credentials. All the calls that were refused share one dialog. */
export function signIn() {
  asking ??= new Promise(resolve => {
    dialog.querySelector(".notice").hidden = !authorization();
    dialog.onclose = () => asking && !dialog.open && dialog.showModal(); // there is nothing to see behind it
    dialog.onsubmit = event => {
      event.preventDefault();
      sessionStorage.setItem(key, header(event.target.elements));
      event.target.elements.secret.value = "";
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
  sessionStorage.clear();
  forget();
  location.reload();
};
