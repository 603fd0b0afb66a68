package desktop

import (
	"bytes"
	"context"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"time"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	// mostImageBytes is what still fits, in base64, in the 5 MB that model APIs take for an image.
	mostImageBytes = 3_750_000
	previewWait    = 3 * time.Second
)

// encode gives a PNG, or a JPEG if that is too large. It never scales, so that a point in the picture is a point to click.
func encode(pixels *image.RGBA) ([]byte, error) {
	var out bytes.Buffer
	err := png.Encode(&out, pixels)
	if err == nil && out.Len() > mostImageBytes {
		out.Reset()
		err = jpeg.Encode(&out, pixels, nil)
	}
	if err == nil && out.Len() > mostImageBytes {
		err = refusal.New(refusal.TooLarge,
			"the picture is over %d bytes, more than models take; ask the owner to make the window smaller", mostImageBytes)
	}
	return out.Bytes(), err
}

// preview is a picture of the window for the owner's card, or nil if none can be taken.
func (o Options) preview(ctx context.Context, window ports.Window, mark *image.Point) []byte {
	if window.Minimized {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, previewWait)
	defer cancel()
	pixels, err := o.Desktop.Capture(ctx, window.ID)
	if err != nil {
		return nil
	}
	if mark != nil {
		drawCrosshair(pixels, *mark)
	}
	picture, err := encode(pixels)
	if err != nil {
		return nil
	}
	return picture
}

// drawCrosshair runs to the edges, so that it is found at any scale, and leaves the point itself in view.
func drawCrosshair(pixels *image.RGBA, at image.Point) {
	magenta := color.RGBA{R: 255, B: 255, A: 255}
	longest := max(pixels.Rect.Dx(), pixels.Rect.Dy())
	thickness := 1 + longest/1000
	for along := 6 * thickness; along < longest; along++ {
		for across := -thickness; across <= thickness; across++ {
			for _, offset := range [...]image.Point{{along, across}, {-along, across}, {across, along}, {across, -along}} {
				pixels.SetRGBA(at.X+offset.X, at.Y+offset.Y, magenta)
			}
		}
	}
}
