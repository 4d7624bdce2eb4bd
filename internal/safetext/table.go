package safetext

// This file is all that Mask knows about credentials. To teach it another, add a word
// or a line here, and an example to testdata/secrets.txt. A row only says where a value
// starts. Where it ends, and which of its characters may be hidden, is decided in
// value.go for all rows alike, so no row can make a mask hide syntax.
//
// Phrases and settings are written much as a manual gives a command's usage:
//
//	a|b          either, in any case; only a short option such as -p keeps its case
//	(a space)    blanks or none, and the quotes and commas of a list: "-p","x";
//	             at the start of a row, a real space
//	-*u          the option -u, alone or at the end of a cluster such as -sSu
//	*            any one argument
//	...          anything else in the same command
//	^ and $      the start of a line or a command, and the end of a line
//	NAME         a name that ends in one of the names below
//
// Braces mark the value:
//
//	{password}   or {secret}, {key}, {login}: a value of that kind (see judge.go)
//	{value}      a value of the kind that NAME calls for
//	{value?}     unless it is quoted, it may be a variable, so it must not read as a name
//	{value??}    it may be anything, so it must look like a secret
//	{"value"}    only in quotes
//	{sql}        a password in single quotes, on this line or the next
//	{word}       a password with no capitals
//	{block}      a value on the next line
//	{userinfo}   the user and password of a URL
//	{pem}        the label and the body of a PEM block
//	{none}       no secret, whatever another row says
//	{operands}   the rest of the command names what it acts on
//	{program}    another program starts, so an option is no longer the last one's
//	{reread}     a shell reads the rest again, so quotes protect nothing
//	{columns}    the rest of the statement is SQL, where a bare word is a column

// phrases give a secret by a program's option, by position or through a pipe. Options
// such as --password need no row, since settings covers them.
//
//nolint:misspell // Mosquitto is a program
var phrases = []string{
	// Databases and queues
	"mysql|mysqldump|mysqladmin|mysqlimport|mysqlcheck|mysqlpump|mysqlsh|mysqlshow|mysqlbinlog|mysqlslap ... -p{password}",
	"mariadb|mariadb-dump|mariadb-admin|mariadb-import|mariadb-check ... -p{password}",
	"mysql|mysqldump|mysqladmin|mysqlimport|mysqlcheck|mariadb|mariadb-dump ... -u|--user * -p {none}",
	"psql|pg_dump|pg_dumpall|pg_restore|pg_basebackup|createdb|createuser|dropdb|dropuser ... --password {none}",
	"mongo|mongosh|mongodump|mongorestore|mongoexport|mongoimport|mongostat|mongotop|mongofiles ... -p {password}",
	"cqlsh|cypher-shell|beeline|rabbitmqadmin|couchbase-cli|cbq|hdbsql|mssql-cli ... -p {password}",
	"sqlcmd|bcp|osql|isql|tsql|mssql-cli|mosquitto_pub|mosquitto_sub ... -P {password}",
	"redis-cli|redis-benchmark|valkey-cli|keydb-cli ... -a|auth {password}",
	"redis-cli|valkey-cli|keydb-cli ... del|unlink|keys|get|ttl|expire|exists|hgetall {operands}",
	"acl setuser ... >{password}",
	"sqlplus|sqlldr|expdp|impdp {login}",
	"sqlplus -s|-S|-l|-L {login}",
	"rman target {login}",
	"oracle:thin:{login}",
	"connect to * user * using {password}",
	"vsql ... -w {password}",
	"rabbitmqctl add_user|change_password|authenticate_user * {password}",
	"set-initial-password|reset-admin-password|requirepass|masterauth {password}",

	// SQL and database shells
	"password {sql}",
	"identified by {sql}",
	"identified by {password?}",
	"identified with * by {password?}",
	"identified by * replace {password?}",
	"password for * = {password?}",
	`set password from|to {"password"}`,
	`set password from * to {"password"}`,
	`create|alter user|role * password {"password"}`,
	`with password {"password"}`,
	`pgp_sym_encrypt|pgp_sym_decrypt|aes_encrypt|aes_decrypt ( * {"password"}`,
	`crypt ( {"password"}`,
	`pragma key|rekey = {"password"}`,
	`sp_addlogin|sp_password * {"password"}`,
	"update ... set {columns}",
	"where|having|join {columns}",

	// Clouds, registries and package managers
	"docker|podman|nerdctl|buildah|skopeo|oras|registry|auth|acr|az|oc|cf login ... -p {password}",
	"login ... -p {password?}",
	"twine|nuget|dev-certs ... -p {password}",
	"az sql|vm|postgres|mysql ... -p {password}",
	"nuget ... -k {password}",
	"doctl ... -t {key}",
	"gem push ... -k|--key {key}",
	"vault|cargo login {key}",
	"operator unseal {key}",
	"keyvault secret set ... --value {password}",
	"gh secret set ... --body|-b {password}",
	"securestring ... --value {password}",
	"--value {password} ... securestring",
	"bundle config * {login}",
	"set --secret * {password}",
	"mc alias set * * * {password}",
	"poetry config * * {password??}",
	"pypi-token.pypi|pypi-token.testpypi {key}",
	"user-secrets|config|configure set NAME {value}",

	// Other programs
	"-u|-U|--user|--username * -p|-P {password??}",
	"sshpass -p {password}",
	"sshpass -p{password}",
	"sshpass -v -p {password}",
	"curl|http|https|xh|etcdctl ... -*u|-U|--user|--proxy-user|-a|--auth {login}",
	"smbclient|rpcclient|winexe|lftp ... -U|-u|--user {login}",
	"ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami|ldappasswd ... -w {password}",
	"useradd|usermod|unlock-keychain|create-keychain ... -p {password}",
	"add-generic-password|add-internet-password ... -w {password}",
	"ipmitool|zip|unzip ... -P {password}",
	"7z|7za|7zz|rar|unrar ... -p{password}",
	"ssh-keygen ... -N|-P {password}",
	"openssl ... -k {password}",
	"openssl ... -pass|-password {login}",
	"openssl ... -pass|-password {none}",
	"htpasswd|mosquitto_passwd -b|-bc|-cb|-bb|-bbc|-cbb|-bcb * * {password}",
	"htpasswd -nb|-bn|-nbb|-bbn|-bnb * {password}",
	"login * password {password?}",
	"wpa_passphrase * {password}",

	// Standard input
	"echo {none} | sudo -S sh|bash|zsh|su",
	"echo {password} | sudo -S",
	"echo {password} | kinit",
	"echo {password} | ... passwd ... --stdin",
	"echo|printf {password} | ... login ... --password-stdin|--with-token",
	"echo|printf -n|%s {password} | ... login ... --password-stdin|--with-token",
	"echo|printf {password} | ... secret|secrets create|set|versions",
	"echo|printf -n|%s {password} | ... secret|secrets create|set|versions",
	"echo {login} | ... chpasswd",
	"echo {login} >|>> ~/.pgpass",
	"--password-stdin|--with-token|passwd|secret ... <<< {password}",

	// Where a mask would hide what a command does
	"^rm|rmdir|shred|unlink|del|remove-item|mv|cp|mkdir|truncate|chmod|chown {operands}",
	" sh|bash|zsh|xargs|ssh|scp|mkdir|cp|wget|grep {program}",
	"^sh|bash|zsh|xargs|python|python3 {program}",
	"^eval|ssh {reread}",
	"grep|rg ... password {none}",

	// Windows
	"convertto-securestring {password}",
	"convertto-securestring ... -string|-force {password}",
	`= {"password"} | convertto-securestring`,
	"net user * {password}",
	"net use * {password??}",
	"net use * * {password?}",
	"net use * * * {password}",
	"psexec|certutil ... -p {password}",
	"signtool|schtasks ... /p|/rp {password}",
	"xfreerdp ... /p:{password}",
	"setx|setenv NAME {value}",
	"^env NAME {value}",

	// Code
	`networkcredential|httpbasicauth|basicauth|setbasicauth|db.auth|.login|changeuserpassword ( * {"password"}`,
	`auth = ( * {"password"}`,
	`getconnection ( * * {"password"}`,
	`setpassword|set_password|withpassword ( {"password"}`,
	`define|getenv|setenv|putenv|environ.get|setproperty|setenvironmentvariable ( NAME {"value"}`,
	"value|parametervalue : {value} name|key|parameterkey : NAME",

	// URLs, headers and files
	"://{userinfo}",
	"?key=|&key=|?appid=|&appid={key}",
	"basic {key}",
	"bearer {secret?}",
	"-----BEGIN {pem}",
}

// settings are the ways in which a value follows its name. The first row that fits wins.
// What stands before NAME is matched exactly.
var settings = []string{
	// A name and a value that are members of their own
	"NAME value|parametervalue :|= {value}",
	"NAME type|slotsetting|description|secure|sensitive : * value : {value}",
	"NAME : { value : {value}",
	"NAME</name> <value>{value}",
	"NAME --value {value}",

	// XML
	"<NAME><![CDATA[{value}",
	"<NAME>{value}",
	`"NAME >{value} </`,
	`"NAME >{value??}`, // to a shell, a file to write
	"NAME type = * >{value}",

	// Code
	`NAME = md5|sha1|sha2|password|hash ( {"value"}`,
	`NAME : string|str = {"value"}`,
	`NAME string = {"value"}`,
	`NAME varchar|nvarchar ( * ) = {"value"}`,
	`NAME { default = {"value"}`,
	"NAME =>|:=|==|?= {value?}",
	`NAME({"value"?}`,
	"NAME::{none}",
	"(NAME={value?}",
	", NAME={value?}",
	"$NAME = {value??}",

	// Assignments
	"NAME=base64:|=bearer%20{value}",
	"NAME={value}",
	"NAME= {value??}", // to a shell, an empty value and then a command
	"NAME = {value?}",
	"NAME%3D|%20{value?}",

	// Options, headers, YAML and JSON
	" /NAME:{value}",
	"/NAME:{none}", // part of a URL
	"@NAME:{none}", // a host
	":NAME:{none}", // part of an AWS resource name
	"-NAME {value}",
	"NAME : bearer|basic|token|bot|apikey|api-key|key|oauth|negotiate|ntlm|splunk|ssws|sharedkey|geniekey|deepl-auth-key|client-id {value?}",
	"NAME: | {block??}",
	"NAME: >-|> {block??}",
	"^NAME: {word} $",
	"NAME : {value?}",

	// Prose
	"NAME is|to {value??}",
	"NAME {value??}",
}

// names end the name of a setting, header, option or JSON member, whatever its case and
// its "-", "_" or ".". One of four letters or fewer must be a whole word of the name,
// so "pass" is not found in "bypass". The longest name that fits wins.
var names = map[kind]string{
	password: "password passwd passphrase passcode pwd pass pw passwort passwordvalue storepass keypass sshpass rootpw bindpw " +
		"dbpass dbpwd rootpass adminpass userpass smtppass sapwd sessionsecret webhooksecret " +
		"securestring pgpass requirepass masterauth redisauth rediscliauth secretstring clientsecret jwtsecret appsecret apisecret sharedsecret",
	secret: "secret token apikey accesskey secretkey privatekey accountkey masterkey sharedkey subscriptionkey authkey appkey " +
		"signingkey encryptionkey licensekey secretvalue authorization bearer sig signature psk",
	randomKey: "key auth credential credentials pat sas salt session sessionid sessid sid cookie jwt hmac keydata sonarlogin",
	authCode:  "code",
	login:     "creds basicauth httpauth proxyauth neo4jauth userpwd passin passout",
	noSecret: "publickeytoken nopassword askpass askbecomepass askvaultpass skippassword firstpass secondpass existingsecret pullsecret " +
		"nexttoken pagetoken startingtoken continuationtoken paginationtoken synctoken skiptoken deltatoken clienttoken requesttoken " +
		"idempotencytoken cancellationtoken idempotencykey publickey pubkey hostkey sshkey gpgkey recvkey cachekey partitionkey rowkey " +
		"sortkey objectkey s3key foreignkey dedupkey projectkey kmskey publishablekey sitekey",
}

// qualifiers may follow a name, as in DB_PASSWORD_PROD.
var qualifiers = newWordList("prod production staging stage dev test live old new base b64 base64 value confirm confirmation plain primary secondary " +
	"db admin root user")

// attributes follow a name to say something about the secret. After any other word, as in
// TOKEN_GITHUB, a variable is still masked if its value looks like a secret.
var attributes = newWordList("id ids name file path dir url uri arn ref hash sha address type version policy header env var")

// placeholders stand where a password would, and are none.
var placeholders = newWordList("true false null none nil undefined empty default random values password string text varchar required " +
	"secretstr !vault !secret optional missing invalid incorrect expired unchanged redacted hidden masked prompt stdin always never enabled disabled")

// codeWords end a value when they follow a symbol in it: the value has turned into code.
var codeWords = newWordList("or and not xor like where union select drop delete update insert truncate exec " +
	"rm sh bash curl wget sudo eval reboot shutdown kill dd mv nc base64 sha256sum")

// prefixes are the documented beginnings of providers' tokens. Each row has the
// characters that follow the prefix, and the least number of them.
var prefixes = []prefixRow{
	{"1Password", "ops_eyJ", base64URL, 40},
	{"age", "AGE-SECRET-KEY-1", alphanumerics, 50},
	{"Aiven", "AVNS_", base64URL, 16},
	{"Alibaba Cloud", "LTAI", alphanumerics, 12},
	{"Atlassian", "ATATT ATCTT ATBB", paddedURL, 24},
	{"AWS", "AKIA ASIA ABIA ACCA", alphanumerics, 16},
	{"AWS Bedrock and sessions", "ABSK IQoJb3JpZ2lu FwoGZXIvYXdz", base64Chars, 60},
	{"NuGet", "oy2", alphanumerics, 43},
	{"Brevo", "xkeysib- xsmtpsib-", base64URL, 40},
	{"Buildkite", "bkua_ bkct_", base64URL, 30},
	{"Cerebras", "csk-", alphanumerics, 40},
	{"CircleCI", "CCIPAT_ CCIPRJ_", base64URL, 30},
	{"crates.io", "cio", alphanumerics, 32},
	{"Databricks", "dapi", alphanumerics, 32},
	{"DigitalOcean", "dop_v1_ doo_v1_ dor_v1_", alphanumerics, 40},
	{"Docker Hub", "dckr_pat_ dckr_oat_", base64URL, 20},
	{"Doppler", "dp.pt. dp.st. dp.ct. dp.sa.", dotted, 30},
	{"Dropbox", "sl.", dotted, 100},
	{"Dynatrace", "dt0c01. dt0s01.", dotted, 60},
	{"Figma", "figd_", base64URL, 30},
	{"Fly.io", "fo1_", base64URL, 40},
	{"Fly.io", "fm2_ fm1r_", base64Chars, 40},
	{"Gate Relay", "relay_ask_", alphanumerics, 26},
	{"GitHub", "ghp_ gho_ ghu_ ghs_ ghr_", alphanumerics, 20},
	{"GitHub", "github_pat_", base64URL, 20},
	{"GitLab", "glpat- gldt- glrt- glptt- glcbt- gloas- glft- glagent- GR1348941", dotted, 20},
	{"Google", "AIza GOCSPX- 1//0", base64URL, 24},
	{"Google", "ya29.", dotted, 20},
	{"Grafana", "glsa_ glc_", paddedURL, 30},
	{"Groq", "gsk_", alphanumerics, 40},
	{"HashiCorp Vault", "hvs. hvb. hvr.", base64URL, 20},
	{"Heroku", "HRKU-", base64URL, 30},
	{"HubSpot", "pat-na1- pat-eu1-", base64URL, 30},
	{"Hugging Face", "hf_ api_org_", alphanumerics, 30},
	{"JFrog", "AKCp cmVmdGtu", alphanumerics, 50},
	{"JSON Web Token", "eyJ", dotted, 30},
	{"LangSmith", "lsv2_pt_ lsv2_sk_", base64URL, 30},
	{"Linear", "lin_api_ lin_oauth_", alphanumerics, 30},
	{"Mailgun", "key-", alphanumerics, 32},
	{"Mapbox", "sk.eyJ", dotted, 40},
	{"Meta", "EAA", alphanumerics, 80},
	{"Neon", "npg_ napi_", alphanumerics, 12},
	{"Netlify", "nfp_ nfc_ nfo_", alphanumerics, 30},
	{"New Relic", "NRAK- NRII- NRAA-", base64URL, 24},
	{"Notion", "ntn_ secret_", alphanumerics, 40},
	{"npm", "npm_", alphanumerics, 30},
	{"NVIDIA", "nvapi-", base64URL, 40},
	{"OpenAI, Anthropic, OpenRouter", "sk-", base64URL, 20},
	{"OpenShift", "sha256~", base64URL, 40},
	{"Perplexity", "pplx-", alphanumerics, 40},
	{"Pinecone", "pcsk_", base64URL, 40},
	{"PlanetScale", "pscale_tkn_ pscale_pw_ pscale_oauth_", base64URL, 30},
	{"PostHog", "phx_", alphanumerics, 40},
	{"Postman", "PMAK-", base64URL, 40},
	{"Pulumi", "pul-", alphanumerics, 40},
	{"PyPI", "pypi-", base64URL, 50},
	{"Render", "rnd_", alphanumerics, 24},
	{"Replicate", "r8_", alphanumerics, 30},
	{"Resend", "re_", base64URL, 30},
	{"RubyGems", "rubygems_", alphanumerics, 40},
	{"SendGrid", "SG.", dotted, 60},
	{"Sentry", "sntrys_ sntryu_", base64Chars, 40},
	{"Shopify", "shpat_ shpca_ shppa_ shpss_", alphanumerics, 30},
	{"Slack", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp- xwfp-", base64URL, 10},
	{"Slack", "xoxd-", base64Chars, 30},
	{"SonarQube", "squ_ sqp_ sqa_", alphanumerics, 40},
	{"Sourcegraph", "sgp_", base64URL, 40},
	{"Square", "sq0atp- sq0csp- EAAA", base64URL, 22},
	{"Stripe", "sk_live_ sk_test_ rk_live_ rk_test_", alphanumerics, 16},
	{"Stripe, Svix", "whsec_", base64Chars, 16},
	{"Supabase", "sbp_ sb_secret_", base64URL, 24},
	{"Tailscale", "tskey-", base64URL, 24},
	{"Tavily", "tvly-", base64URL, 30},
	{"Twilio", "SK", hexDigits, 32},
	{"xAI", "xai-", alphanumerics, 40},
}

// edge is where a word starts. It keeps a search fast, and out of the middle of an escape.
const edge = `(?:^|[^[:alnum:]\\])`

// shapes are tokens that have no prefix. The pattern's group is the secret. It is tried
// only on a stretch that has a random-looking word, and that holds one of the row's clues.
var shapes = []shapeRow{
	{"Airtable", "pat", lazily(`\b(pat[[:alnum:]]{14}\.[[:xdigit:]]{64})`)},
	{"Azure DevOps, AI services and others", "JQQJ9", lazily(edge + `([[:alnum:]]{52}JQQJ9[[:alnum:]]{19,})`)},
	{"Azure Entra ID", "Q~", lazily(edge + `([\w~.-]{3}\dQ~[\w~.-]{31,34})`)},
	{"Azure Functions", "AzFu", lazily(`(?:^|[^\w\\-])([\w-]{44}AzFu[\w-]{6})`)},
	{"Azure Redis, Search", "AzCa AzSe", lazily(edge + `([[:alnum:]]{33,42}Az(?:Ca|Se)[[:alnum:]]{6})`)},
	{"Azure Service Bus, Event Hubs, Registry", "ASb AEh ARm ACR", lazily(`(?:^|[^[:alnum:]+/\\])([[:alnum:]+/]{33,42}\+A(?:Sb|Eh|Rm|CR)[[:alnum:]+/]{6})`)},
	{"Azure Storage, Cosmos DB, Batch", "==", lazily(`(?:^|[^[:alnum:]+/\\-])([[:alnum:]+/]{86})==`)},
	{"Discord bot", ".", lazily(`\b([MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,})`)},
	{"Discord webhook", "/webhooks/", lazily(`discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d+/([\w-]{20,})`)},
	{"Mailchimp", "-us", lazily(`\b([[:xdigit:]]{32})-us\d\d?(?:$|[^\w.-])`)},
	{"Microsoft Teams webhook", "/IncomingWebhook/", lazily(`/IncomingWebhook/([[:xdigit:]]{32})`)},
	{"Slack webhook", "hooks.slack.com/", lazily(`hooks\.slack\.com/\w+/(?:\w+/){2,3}(\w{20,})`)},
	{"Telegram bot", ":AA", lazily(`\d{6}:(AA[\w-]{30,})`)},
	{"Terraform Cloud", ".atlasv1.", lazily(`\.atlasv1\.([\w-]{40,})`)},
}
