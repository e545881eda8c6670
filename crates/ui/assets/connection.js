// What the calls have learned of the way to `ferry ui`, and from there to the services.

/** It fires "change". */
class Connection extends EventTarget {
  /** @type {"Connected" | "Disconnected" | "Locked" | undefined} */
  state;
  /** @type {number | undefined} When `ferry ui` last answered. */
  lastAnswer;
  /** @type {Set<string>} The services that did not answer their latest call. */
  silentServices = new Set();
  /** @type {string | undefined} A link's token. All tabs share the stored one, so this must work to replace it. */
  offeredToken;

  /** @param {Connection["state"]} state */
  note(state) {
    if (state === "Connected") this.lastAnswer = Date.now();
    if (state === this.state) return;
    this.state = state;
    this.dispatchEvent(new Event("change"));
  }

  /** @type {(service: string, isSilent: boolean) => void} */
  noteService(service, isSilent) {
    if (isSilent === this.silentServices.has(service)) return;
    if (isSilent) this.silentServices.add(service);
    else this.silentServices.delete(service);
    this.dispatchEvent(new Event("change"));
  }

  /** The next view may never call those services again. */
  forgetServices() {
    [...this.silentServices].forEach((service) => this.noteService(service, false));
  }
}

export const connection = new Connection();
