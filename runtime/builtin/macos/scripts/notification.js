/**
 * @param {{message: string, title: string, subtitle: string}} input
 * @returns {boolean}
 */
function main(input) {
  const app = Application.currentApplication();
  app.includeStandardAdditions = true;
  app.displayNotification(input.message, { withTitle: input.title, subtitle: input.subtitle });
  return true;
}
