/**
 * @param {{recipients: {to: string[], cc?: string[], bcc?: string[]}, subject: string, body: string}} input
 * @returns {boolean}
 */
function main(input) {
  const mail = Application("Mail");
  const message = mail.OutgoingMessage({ subject: input.subject, content: input.body, visible: false });
  mail.outgoingMessages.push(message);
  const { to, cc = [], bcc = [] } = input.recipients;
  for (const address of to) message.toRecipients.push(mail.ToRecipient({ address }));
  for (const address of cc) message.ccRecipients.push(mail.CcRecipient({ address }));
  for (const address of bcc) message.bccRecipients.push(mail.BccRecipient({ address }));
  if (!message.send()) throw new Error("Mail did not send the message; check that it has an account set up");
  return true;
}
