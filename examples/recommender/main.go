// Command recommender shows a recommendation server asking feedfit for one list.
//
//	go run ./examples/recommender http://localhost:8080
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"feedfit/handlers/client"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give feedfit's URL, such as http://localhost:8080")
	}
	feedfit := &client.Client{URL: os.Args[1], Key: os.Getenv("FEEDFIT_API_KEY")}

	list := feedfit.Rerank(context.Background(), &client.Request{
		ClientID: "u-7", Device: "Pixel 8", Network: "cellular", Count: 2,
		Candidates: []client.Candidate{
			{ID: "a", Score: 21.5, SizeBytes: 5_200_000},
			{ID: "b", Score: 12, SizeBytes: 700_000},
			{ID: "c", Score: 9.1, SizeBytes: 450_000},
		},
	})
	if list.Fallback != nil {
		log.Print("serving our own order: ", list.Fallback)
	}
	for _, video := range list.Videos {
		fmt.Println(video.ID, string(list.Treatments[video.Treatment]))
	}
}
