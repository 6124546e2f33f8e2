const domNode = document.getElementById("docs");

// Unless `validatorUrl` is null, Swagger UI sends the document's URL to swagger.io.
SwaggerUIBundle({
  domNode,
  url: domNode.dataset.schema,
  validatorUrl: null,
  deepLinking: true,
  displayOperationId: true,
  tagsSorter: "alpha",
});
