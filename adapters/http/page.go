package http

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html"
	"os"

	"github.com/labstack/echo/v4"

	"github.com/hostkeep/hostkeep/internal/oauth"
)

var (
	//go:embed page/frame.html
	frameHTML string
	//go:embed page/signin.html
	signInHTML string
	//go:embed page/problem.html
	problemHTML string
	//go:embed page/style.css
	styleCSS string
)

// showSignIn puts a code that was refused back in its field, where a typo can be corrected.
func showSignIn(c echo.Context, status int, request oauth.Request, code, problem string) error {
	where := "Go on only if that is the service you are connecting."
	if request.Local {
		where = "That is a program on the computer where this browser runs."
	}
	name, claim := cmp.Or(request.Name, "no name"), "Anyone can claim any name."
	if request.Publisher != "" {
		name, claim = "the client of "+request.Publisher, "Hostkeep checks this with that site once you have typed the code."
	}
	return show(c, status, signInHTML, map[string]string{
		"name": name, "claim": claim, "host": request.Host, "where": where, "code": code, "problem": problem,
	})
}

func showProblem(c echo.Context, status int, problem string) error {
	return show(c, status, problemHTML, map[string]string{"problem": problem})
}

// show fills each ${name} with escaped text, which is all that these pages need.
// Package html/template would keep the linker from dropping any unused method.
func show(c echo.Context, status int, body string, texts map[string]string) error {
	body = os.Expand(body, func(name string) string { return html.EscapeString(texts[name]) })
	sum := sha256.Sum256([]byte(styleCSS))
	style := base64.StdEncoding.EncodeToString(sum[:])
	// There is no form-action: browsers apply it to every redirect that follows, the client's own too.
	c.Response().Header().Set("Content-Security-Policy",
		"default-src 'none'; style-src 'sha256-"+style+"'; base-uri 'none'; frame-ancestors 'none'")
	// Under no-referrer a browser posts the form with Origin: null, which the gate refuses.
	c.Response().Header().Set("Referrer-Policy", "same-origin")
	parts := map[string]string{"style": styleCSS, "body": body}
	return c.HTML(status, os.Expand(frameHTML, func(name string) string { return parts[name] }))
}
