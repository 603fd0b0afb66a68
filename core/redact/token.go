package redact

import (
	"slices"
	"strings"
)

// shortestToken is how many bytes of [tokenAlphabet] every token has in a row, its prefix included.
const shortestToken = 20

var (
	// tokenAlphabet is what the start of every token is made of. Runs of it are what the search looks for.
	tokenAlphabet = alphanumericAnd("_+/-")

	afterLabel = &alphabet{' ': true, '\t': true, '"': true, '\'': true, '\\': true, ':': true, '=': true}

	urlSafe = alphanumericAnd("_-")
	dotted  = alphanumericAnd("_-.")
	base64  = alphanumericAnd("+/=")
	opaque  = alphanumericAnd("_-.+/=~")
)

// A form is what follows a prefix or a label in some service's credentials.
type form struct {
	// starts are the prefixes or labels, with "|" between them. They are not masked.
	starts   string
	alphabet *alphabet
	// least and most bound the length. A most of zero is no bound.
	least, most int
	// confirm decides on a candidate, prefix included. Without it, any that mixes kinds of character counts.
	confirm func(token string) bool
}

var prefixed = []form{
	{starts: "hk_|hkg_|hka_|hkr_", alphabet: urlSafe, least: 32, confirm: hasUnbrokenPart},
	// GitHub, GitLab, npm, PyPI, RubyGems and Docker Hub.
	{starts: "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", alphabet: urlSafe, least: 20, confirm: hasUnbrokenPart},
	{starts: "glpat-|gldt-|glrt-|glptt-|gloas-|glagent-|glsoat-", alphabet: dotted, least: 20},
	{starts: "npm_|rubygems_", alphabet: alphanumeric, least: 36},
	{starts: "pypi-AgE|dckr_pat_", alphabet: urlSafe, least: 24},
	// OpenAI, Anthropic and those that imitate them; Hugging Face, Groq, xAI and Perplexity.
	{starts: "sk-", alphabet: urlSafe, least: 20, confirm: hasUnbrokenPart},
	{starts: "hf_", alphabet: alphanumeric, least: 34, most: 34},
	{starts: "gsk_|xai-|pplx-", alphabet: alphanumeric, least: 48},
	// Stripe and Shopify.
	{starts: "sk_live_|rk_live_|sk_test_|rk_test_|whsec_|shpat_|shpca_|shppa_|shpss_", alphabet: alphanumeric, least: 20},
	// Slack, Linear, Notion, Postman and Atlassian.
	{starts: "xoxb-|xoxp-|xoxa-|xoxr-|xoxs-|xoxe-|xapp-", alphabet: urlSafe, least: 20},
	{starts: "lin_api_|ntn_", alphabet: alphanumeric, least: 40},
	{starts: "PMAK-|ATATT3", alphabet: opaque, least: 50},
	// AWS, Google, DigitalOcean, Heroku, Pulumi, Databricks, Supabase, Grafana and Sentry.
	{starts: "AKIA|ASIA", alphabet: alphanumeric, least: 16, most: 16, confirm: hasNoLowerCase},
	{starts: "AIza", alphabet: urlSafe, least: 35, most: 35},
	{starts: "GOCSPX-|HRKU-|sb_secret_", alphabet: urlSafe, least: 28},
	{starts: "dop_v1_|doo_v1_|dor_v1_|pul-|sbp_|sntryu_", alphabet: alphanumeric, least: 40},
	{starts: "dapi", alphabet: alphanumeric, least: 32, most: 32},
	{starts: "glsa_|glc_|sntrys_|ops_eyJ", alphabet: opaque, least: 40, confirm: hasUnbrokenPart},
	// Tailscale, PlanetScale, Figma, Square, Brevo, LangSmith, CircleCI and Tavily; Netlify, Replicate and SonarQube.
	{starts: "tskey-|pscale_tkn_|pscale_pw_|figd_|sq0atp-|sq0csp-|xkeysib-|lsv2_|CCIPAT_|tvly-", alphabet: urlSafe, least: 22},
	{starts: "nfp_|r8_|sqp_|squ_|sqa_", alphabet: alphanumeric, least: 36},
	// A JSON web token, and a key of age.
	{starts: "eyJ", alphabet: dotted, least: 32, confirm: isWebToken},
	{starts: "AGE-SECRET-KEY-1", alphabet: alphanumeric, least: 58},
	// A private key on one line: without its markers, or with them in base64 again, as Kubernetes keeps it.
	{starts: "MI", alphabet: base64, least: 120, confirm: isBareKey},
	{starts: "MHcCAQEEI|b3BlbnNzaC1rZXktdjE", alphabet: base64, least: 120},
	{starts: "MC4CAQAwBQYDK2V", alphabet: base64, least: 49},
	{starts: "LS0tLS1CRUdJTi", alphabet: base64, least: 64, confirm: isEncodedKey},
}

// labelled are the tokens that are known by what stands before them, in any letter case.
var labelled = []form{
	{starts: "bearer|authorization: basic|authorization: token", alphabet: opaque, least: 20, confirm: hasUnbrokenPart},
	{starts: "secret_access_key|secretaccesskey|secret-access-key|aws_secret_key", alphabet: base64, least: 40, most: 40},
	{starts: "aws_session_token|accountkey|sharedaccesskey", alphabet: base64, least: 40},
	{starts: "authtoken", alphabet: opaque, least: 20, confirm: hasUnbrokenPart},
	// SendGrid, Google's access tokens, Vault, Terraform Cloud and Doppler.
	{starts: "sg.|ya29.|hvs.|.atlasv1.|dp.pt.", alphabet: dotted, least: 40, confirm: hasUnbrokenPart},
	{starts: "hooks.slack.", alphabet: opaque, least: 50},
}

// A start is one prefix or label.
type start struct {
	text string
	*form
}

// The prefixes are looked up by their first byte, and the labels by their last.
var (
	prefixes = newIndex(prefixed, func(prefix string) byte { return prefix[0] })
	labels   = newIndex(labelled, func(label string) byte { return label[len(label)-1] })
)

func newIndex(forms []form, key func(string) byte) (index [256][]start) {
	for i := range forms {
		for text := range strings.SplitSeq(forms[i].starts, "|") {
			index[key(text)] = append(index[key(text)], start{text, &forms[i]})
		}
	}
	return index
}

func appendTokens(spans []Span, text string) []Span {
	for at := 0; at < len(text); {
		run := tokenAlphabet.nextRun(text, at, shortestToken)
		if run.Start == len(text) {
			break
		}
		token, found := labelledToken(text, run.Start)
		if !found {
			token, found = prefixedToken(text, run)
		}
		at = run.End
		if found {
			spans, at = append(spans, token), token.End
		}
	}
	return spans
}

func labelledToken(text string, at int) (token Span, found bool) {
	const mostPunctuation = 24
	end := at
	for end > 0 && at-end < mostPunctuation && afterLabel[text[end-1]] {
		end--
	}
	if end == 0 {
		return Span{}, false
	}
	const lowerCase = 0x20
	for _, label := range labels[text[end-1]|lowerCase] {
		from := end - len(label.text)
		if from < 0 || !strings.EqualFold(text[from:end], label.text) {
			continue
		}
		// A label that ends in a dot is a token's own first part: SG. is one, and msg. is not.
		if text[end-1] == '.' && (end < at || label.text[0] != '.' && !startsWord(text, from)) {
			continue
		}
		if token, found = label.match(text, at, at); found {
			return token, true
		}
	}
	return Span{}, false
}

func prefixedToken(text string, run Span) (token Span, found bool) {
	// A run that is all prefixes must not cost its length squared.
	const mostTries = 16
	tries := 0
	for at := run.Start; at <= run.End-shortestToken && tries < mostTries; at++ {
		if !startsWord(text, at) {
			continue
		}
		for _, prefix := range prefixes[text[at]] {
			if !strings.HasPrefix(text[at:], prefix.text) {
				continue
			}
			if token, found = prefix.match(text, at, at+len(prefix.text)); found {
				return token, true
			}
			tries++
		}
	}
	return Span{}, false
}

// startsWord reports whether no letter or digit comes before an offset. One that ends
// an escape, such as \n, %3D or a terminal's colour code, does not count.
func startsWord(text string, at int) bool {
	return at == 0 || !alphanumeric[text[at-1]] || at >= 2 && text[at-2] == '\\' || at >= 3 && text[at-3] == '%' ||
		text[at-1] == 'm' && strings.Contains(text[max(at-len("\x1b[1;31m"), 0):at], "\x1b[")
}

// match judges what starts at body, whose prefix starts at from. It decides on a bounded part, and then takes the whole.
func (f *form) match(text string, from, body int) (token Span, found bool) {
	judged := body + f.alphabet.leading(text[body:min(from+Lookahead/2, len(text))])
	if length := judged - body; length < f.least || f.most > 0 && length > f.most {
		return Span{}, false
	}
	if f.confirm == nil && !countChars(text[body:judged]).mixed() || f.confirm != nil && !f.confirm(text[from:judged]) {
		return Span{}, false
	}
	end := judged + f.alphabet.leading(text[judged:])
	// A full stop ends the sentence.
	return Span{body, body + len(strings.TrimRight(text[body:end], "."))}, true
}

// hasUnbrokenPart looks for a long random part, which joined words such as sk-learn-on-python-3 lack.
func hasUnbrokenPart(token string) bool {
	const least = 16
	for run := alphanumeric.nextRun(token, 0, least); run.Start < len(token); run = alphanumeric.nextRun(token, run.End, least) {
		if looksRandom(token[run.Start:run.End]) {
			return true
		}
	}
	return false
}

// looksRandom tells random characters from a word, also one in camel case.
func looksRandom(part string) bool {
	c := countChars(part)
	return c.mixed() && (c.digits > 0 || c.upper > len(part)/4)
}

func hasNoLowerCase(token string) bool { return countChars(token).lower == 0 }

// isWebToken tells a JSON web token from other JSON in base64, such as a source map.
func isWebToken(token string) bool {
	return strings.HasPrefix(token, "eyJhbGci") || strings.Contains(token, ".eyJ")
}

// isBareKey knows how PKCS #1, PKCS #8 and SEC 1 go on after their length. Certificates and public keys start with MI too.
func isBareKey(token string) bool {
	follows := func(form string) bool { return strings.Contains(token[:len("MII...")+len(form)+2], form) }
	return slices.ContainsFunc([]string{"IBADANBgkqhkiG9w0BAQEF", "IBAAKC", "IBAAKB", "AgEAMBMGByqGSM49", "AgEAMBAGByqGSM49"}, follows)
}

// isEncodedKey looks for "PRIVATE KEY" in base64, at each of the three offsets that it can have.
func isEncodedKey(token string) bool {
	inMarker := func(form string) bool { return strings.Contains(token[:64], form) }
	return slices.ContainsFunc([]string{"UFJJVkFURSBL", "BSSVZBVEUgS0", "QUklWQVRFIEt"}, inMarker)
}
