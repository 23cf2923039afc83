// The Authorization header of whoever has signed in. It lasts as long as the browser's tab.

const key = "gamay.authorization";

export const authorization = () => sessionStorage.getItem(key);

/** Without a user, the secret is a token. */
export function authorize(user, secret) {
  const utf8 = text => String.fromCharCode(...new TextEncoder().encode(text));
  sessionStorage.setItem(key, user ? `Basic ${btoa(utf8(`${user}:${secret}`))}` : `Bearer ${utf8(secret.trim())}`);
}
