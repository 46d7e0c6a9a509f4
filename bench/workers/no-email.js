// McpAgent imports cloudflare:email, which raw workerd does not provide. The benchmark sends no mail.
export class EmailMessage {}
