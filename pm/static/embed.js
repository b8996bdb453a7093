// Puts an order's blocks after its own tag, on a shop's success page. On any trouble the page stays as it is.

(async (tag) => {
  const PAUSES = [1, 1, 2, 4, 8, 14]; // seconds, while an order that the token names by its id has not arrived
  const PATIENCE = 10; // seconds, for each reply

  async function ask() {
    // As plain text, which needs no preflight request.
    const reply = await fetch(new URL("embed", tag.src), {
      method: "POST",
      body: tag.dataset.token,
      credentials: "omit",
      referrerPolicy: "no-referrer",
      signal: AbortSignal.timeout(PATIENCE * 1000),
    });
    const answer = await reply.json();
    if (!reply.ok) throw new Error(answer.detail);
    return { blocks: answer.blocks, complete: reply.status === 200 };
  }

  function element(className, properties) {
    return Object.assign(document.createElement("div"), { className }, properties);
  }

  try {
    const place = element("pm-blocks");
    let shown = "[]";
    for (const pause of [0, ...PAUSES]) {
      await new Promise((resume) => setTimeout(resume, pause * 1000));
      const { blocks, complete } = await ask();
      if (JSON.stringify(blocks) !== shown) {
        shown = JSON.stringify(blocks);
        place.replaceChildren(...blocks.map((block) => element("pm-block", { innerHTML: block.html })));
        tag.after(place);
      }
      if (complete) return;
    }
    throw new Error("The order has not arrived. Put the whole order into the token.");
  } catch (error) {
    console.warn(`Product Messaging: ${error.message}`);
  }
})(document.currentScript);
