// Posts each argument as a chat request, and prints the reply and how reading it ended.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
)

func main() {
	url := os.Getenv("OPENAI_BASE_URL") + "/chat/completions"
	for _, body := range os.Args[1:] {
		reply, err := http.Post(url, "application/json", strings.NewReader(body))
		if err != nil {
			log.Fatal(err)
		}
		text, err := io.ReadAll(reply.Body)
		reply.Body.Close()
		fmt.Printf("%d %q %v\n", reply.StatusCode, text, err)
	}
}
