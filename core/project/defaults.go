package project

import "github.com/hostkeep/hostkeep/core/internal/wall"

// The default patterns. The owner's patterns come after them, and can lift any.
var (
	// defaultHidden is where common tools keep credentials.
	defaultHidden = wall.BuiltIn(`
		.env .env~ .env.* .env-* .env_* *.env .envrc .envrc.local .envrc.private .dev.vars .dev.vars.* .flaskenv .Renviron
		*.env~ *.env.bak *.env.backup *.env.old *.env.orig *.env.swp *.env.gz *.env.local *.env# .env?copy* .env?(*) .envrc~ .envrc.bak
		*.tfstate* *.tfvars *.tfvars.json *.tfvars~ *.tfvars.bak *.tfplan tfplan
		.terraformrc terraform.rc credentials.tfrc.json .vault-token .vault_pass* .vault-pass*
		!.env*example !.env*sample !.env*template !.env*.dist !.dev.vars.example !*example.env !*sample.env !*template.env !*example.tfvars

		*.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.keytab *.kdbx *.ovpn
		id_rsa id_dsa id_ecdsa id_ed25519 id_rsa_* id_ecdsa_* id_ed25519_* !id_*.pub ssh_host_*_key

		.ssh .gnupg .password-store .aws .azure .oci .kube kubeconfig *.kubeconfig .s3cfg .boto rclone.conf .dockercfg **/.docker/config.json
		**/.config/gcloud **/.config/gh/hosts.yml application_default_credentials.json client_secret_*.json *-firebase-adminsdk-*.json

		.git .git-credentials .netrc _netrc .npmrc .pypirc **/.gem/credentials **/.cargo/credentials* **/.composer/auth.json
		.pgpass .my.cnf .mylogin.cnf .htpasswd .sentryclirc .httr-oauth .*_history .pg_service.conf .databrickscfg .authinfo .msmtprc
		.secrets kaggle.json sftp-config.json .ftpconfig **/.vscode/sftp.json http-client.private.env.json cypress.env.json .runtimeconfig.json

		**/.streamlit/secrets.toml **/.kamal/secrets* .secrets.toml local.settings.json *.publishsettings *.pubxml.user
		key.properties keystore.properties **/.claude/.credentials.json **/.codex/auth.json **/.gemini/oauth_creds.json
	`)

	// defaultProtected is what other programs run or obey as soon as they work in the folder.
	defaultProtected = wall.BuiltIn(`
		HEAD !HEAD/ *.git/ .bare/ .gitmodules .gitconfig .githooks .husky .pre-commit-config.y*ml prek.toml
		lefthook.y*ml lefthook.toml lefthook.json* lefthook-local.* .lefthook*
		**/.github/workflows .gitlab-ci.yml **/.gitea/workflows **/.forgejo/workflows .circleci

		.claude .claude.json .mcp.json .codex .cursor .gemini .qwen .agents .opencode opencode.json opencode.jsonc .aider.conf.yml
		.windsurf .devin .roo .kilocode .kilo .continue .amazonq .amp .junie .trae .factory .crush.json crush.json **/.clinerules/hooks
		**/.kiro/settings **/.kiro/hooks **/.kiro/agents .openhands .augment .cline .vibe .pi
		**/.github/hooks **/.github/copilot **/.github/agents **/.github/extensions **/.github/mcp.json

		.vscode *.code-workspace .idea .zed .helix .nvim.lua .nvimrc .exrc .lazy.lua .dir-locals*.el .devcontainer .devcontainer.json
		coc-settings.json .neoconf.json *.sublime-project rust-analyzer.toml

		.envrc .direnv mise.toml mise.*.toml .mise.toml .mise.*.toml .mise **/.config/mise **/.config/mise*.toml .tool-versions .rvmrc
		**/mise/config*.toml **/mise/conf.d
		rust-toolchain rust-toolchain.toml .cargo .yarnrc .yarnrc.yml **/.yarn/releases **/.yarn/plugins .pnpmfile.*js bunfig.toml
		.mvn gradle-wrapper.* .bazelrc .bazeliskrc .Rprofile .gdbinit .lldbinit
	`)
)

// The patterns that no owner lifts. The hidden ones are Hostkeep's own names: a file
// that is being written, the folder of a sign-in link, and a hidden entry that was set aside.
var (
	alwaysHidden    = wall.BuiltIn(StagingName("*") + " hostkeep-doorstep *.set-aside-*.hidden")
	alwaysProtected = wall.BuiltIn(".git .hg .svn .jj")
)

// StagingName is the name of a change's file while it is being written. No client sees or makes one.
func StagingName(change string) string { return ".hostkeep-" + change + ".tmp" }
