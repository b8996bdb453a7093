const page = document.getElementById("description");

SwaggerUIBundle({
  domNode: page,
  url: page.dataset.url,
  deepLinking: true,
  defaultModelsExpandDepth: -1, // each route shows its own shapes
  validatorUrl: null, // the default is another site
});
