export const instructions = `These tools manage a Labs64 NetLicensing account. Their names start with netlicensing_, left off below.

Safety
- Before any delete, call its preview_ tool, show the user the impact and get their approval. Then repeat the same arguments with the token as confirm_token. A token is not the user's approval.
- Set force_cascade only when the user asks for it. To switch something off, deactivate it (active: false), which can be undone.
- Also confirmed: transfer_licenses; an API key above the ANALYTICS role; a product's licensee_auto_create or vat_mode; a template's price, currency or active; a payment method's active.
- validate_licensee is a write: it can take a seat, bind a device or create a licensee. explain_validation and get_customer_health change nothing. Prefer them to chains of small calls.
- A new token is shown once. Listed tokens are masked: pass a token's handle as token_number.

Hierarchy
- A product has modules, and a module has license templates.
- A product has licensees (customers), and a licensee holds licenses made from templates.
- Bundles group templates. Transactions, tokens and payment methods stand apart.
- Create parents first, and delete children first. Numbers are case-sensitive. The key's role limits what works.

Licensing models
TryAndBuy, Subscription, Rental (yellow_threshold, red_threshold), Floating (max_checkout_validity, max_sessions), MultiFeature, PayPerUse (quantity, used_quantity), PricingTable, Quota, NodeLocked (node_secret_mode) and Discount. A TIMEVOLUME license has start_date and time_volume.

Usual sequences
- Set up: create_product, create_product_module, create_license_template.
- Onboard: create_licensee, then create_license or obtain_bundle.
- Check compliance: get_customer_health, then explain_validation. The audit_ prompts cover a whole product.
- Sell: create_shop_token. Review purchases: list_transactions.
- Reference: list_licensing_models, list_license_types, list_countries.

Arguments and results
- An empty or null argument leaves a field unchanged, so text cannot be cleared.
- An entity is a flat object whose values are strings, except active. A list is {type: "list", kind, count, items}; follow next_page_hint while has_more is true. include_raw adds NetLicensing's own reply.
- When a result has console_url, show its number as a Markdown link to it.`;
