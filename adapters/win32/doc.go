// Package win32 implements [ports.Desktop] for Windows. Read desktop_windows.go, which lists and
// identifies windows, then capture_windows.go for their pictures and input_windows.go for keys and clicks.
package win32
