//! The server of Weft: webhooks, runs, scheduling, results and the API.
