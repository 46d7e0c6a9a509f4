import { API_KEY, type WireCase } from "./setup.ts";

/** Who holds it: licensees, licenses, tokens and payments, with the reference and workflow tools. */
export const CUSTOMERS: WireCase[] = [
  ["list_licensees", { product_number: "P1" }, "GET /licensee?filter=productNumber=P1"],
  ["get_licensee", { licensee_number: "C1" }, "GET /licensee/C1"],
  [
    "create_licensee",
    {
      product_number: "P1",
      number: "C9",
      name: "n",
      marked_for_transfer: false,
      licensee_secret: "first-licensee-secret",
    },
    "POST /licensee productNumber=P1&number=C9&name=n&active=true&markedForTransfer=false&licenseeSecret=first-licensee-secret",
  ],
  [
    "update_licensee",
    {
      licensee_number: "C1",
      name: "n",
      active: false,
      marked_for_transfer: true,
      licensee_secret: "second-licensee-secret",
    },
    "POST /licensee/C1 name=n&active=false&markedForTransfer=true&licenseeSecret=second-licensee-secret",
  ],
  [
    "preview_delete_licensee",
    { licensee_number: "C1" },
    "GET /licensee/C1",
    "GET /license?filter=licenseeNumber=C1;items=100",
  ],
  ["delete_licensee", { licensee_number: "C1", force_cascade: true }, "DELETE /licensee/C1?forceCascade=true"],
  [
    "validate_licensee",
    {
      licensee_number: "C1",
      product_number: "P1",
      licensee_name: "n",
      session_id: "s1",
      action: "checkOut",
      product_module_number: "M1",
      node_secret: "a-device-secret",
    },
    "POST /licensee/C1/validate productNumber=P1&licenseeName=n&productModuleNumber0=M1&sessionId0=s1&action0=checkOut&nodeSecret0=a-device-secret",
  ],
  [
    "transfer_licenses",
    { from_licensee_number: "C1", to_licensee_number: "C2" },
    "POST /licensee/C2/transfer sourceLicenseeNumber=C1",
  ],

  ["list_licenses", { licensee_number: "C1" }, "GET /license?filter=licenseeNumber=C1"],
  ["get_license", { license_number: "L1" }, "GET /license/L1"],
  [
    "create_license",
    {
      licensee_number: "C1",
      license_template_number: "T1",
      number: "L9",
      name: "n",
      start_date: "2027-01-01T00:00:00+01:00",
      price: 5,
      currency: "EUR",
      time_volume: "1",
      time_volume_period: "DAY",
      quantity: "10",
      parent_feature: "F",
      hidden: false,
    },
    "POST /license licenseeNumber=C1&licenseTemplateNumber=T1&number=L9&active=true&name=n&startDate=2027-01-01T00:00:00%2B01:00&price=5&currency=EUR&timeVolume=1&timeVolumePeriod=DAY&quantity=10&parentfeature=F&hidden=false",
  ],
  [
    "update_license",
    {
      license_number: "L1",
      active: false,
      name: "n",
      start_date: "2027-01-01",
      price: 5,
      currency: "EUR",
      time_volume: "2",
      time_volume_period: "WEEK",
      quantity: "10",
      used_quantity: 0,
      parent_feature: "F",
      hidden: true,
    },
    "POST /license/L1 active=false&name=n&startDate=2027-01-01&price=5&currency=EUR&timeVolume=2&timeVolumePeriod=WEEK&quantity=10&usedQuantity=0&parentfeature=F&hidden=true",
  ],
  ["preview_delete_license", { license_number: "L1" }, "GET /license/L1"],
  ["delete_license", { license_number: "L1", force_cascade: true }, "DELETE /license/L1?forceCascade=true"],

  ["list_tokens", { filter: "tokenType=SHOP" }, "GET /token?filter=tokenType=SHOP"],
  ["get_token", { token_number: API_KEY }, `GET /token/${API_KEY}`],
  [
    "create_shop_token",
    {
      licensee_number: "C1",
      product_number: "P1",
      license_template_number: "T1",
      success_url: "https://a.example/ok",
      cancel_url: "https://a.example/no",
      success_url_title: "Yes",
      cancel_url_title: "No",
    },
    "POST /token tokenType=SHOP&licenseeNumber=C1&licenseTemplateNumber=T1&successURL=https://a.example/ok&cancelURL=https://a.example/no&successURLTitle=Yes&cancelURLTitle=No",
  ],
  [
    "create_api_token",
    { licensee_number: "C1" },
    "POST /token tokenType=APIKEY&apiKeyRole=ROLE_APIKEY_LICENSEE&licenseeNumber=C1",
  ],
  ["preview_delete_token", { token_number: API_KEY }, `GET /token/${API_KEY}`],
  ["delete_token", { token_number: API_KEY }, `DELETE /token/${API_KEY}`],

  ["list_transactions", {}, "GET /transaction"],
  ["get_transaction", { transaction_number: "X1" }, "GET /transaction/X1"],
  [
    "create_transaction",
    {
      status: "PENDING",
      licensee_number: "C1",
      number: "X9",
      name: "n",
      date_created: "2027-01-01",
      date_closed: "2027-01-02",
      payment_method: "PAYPAL",
    },
    "POST /transaction status=PENDING&source=SHOP&licenseeNumber=C1&number=X9&name=n&active=true&dateCreated=2027-01-01&dateClosed=2027-01-02&paymentMethod=PAYPAL",
  ],
  [
    "update_transaction",
    {
      transaction_number: "X1",
      status: "CLOSED",
      active: false,
      name: "n",
      date_closed: "2027-01-02",
      payment_method: "PAYPAL",
    },
    "POST /transaction/X1 status=CLOSED&active=false&name=n&dateClosed=2027-01-02&paymentMethod=PAYPAL",
  ],

  ["list_payment_methods", {}, "GET /paymentmethod"],
  ["get_payment_method", { payment_method_number: "PAYPAL" }, "GET /paymentmethod/PAYPAL"],
  ["preview_update_payment_method", { payment_method_number: "PAYPAL", active: false }, "GET /paymentmethod/PAYPAL"],
  [
    "update_payment_method",
    { payment_method_number: "PAYPAL", active: false, paypal_subject: "new@example.com" },
    "POST /paymentmethod/PAYPAL active=false&paypal.subject=new@example.com",
  ],

  ["list_licensing_models", {}, "GET /utility/licensingModels"],
  ["list_license_types", {}, "GET /utility/licenseTypes"],
  ["list_countries", {}, "GET /utility/countries"],

  [
    "get_customer_health",
    { licensee_number: "C1", refresh_warning_level: true },
    "GET /licensee/C1",
    "GET /license?filter=licenseeNumber=C1;page=0;items=100",
    "POST /licensee/C1/validate dryRun=true",
  ],
  [
    "explain_validation",
    {
      licensee_number: "C1",
      product_number: "P1",
      module_parameters: [
        { product_module_number: "M1", session_id: "s1", action: "checkOut" },
        { product_module_number: "M2", node_secret: "a-device-secret" },
      ],
    },
    "POST /licensee/C1/validate productNumber=P1&productModuleNumber0=M1&sessionId0=s1&action0=checkOut&productModuleNumber1=M2&nodeSecret1=a-device-secret&dryRun=true",
  ],
];
