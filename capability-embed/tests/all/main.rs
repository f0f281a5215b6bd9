//! The embedders, against the real model and against servers on loopback.

#![cfg(test)]

mod endpoint;
mod hub;
mod model;

use axum::Router;
use tokio::net::TcpListener;

/// Serves until the test's runtime ends, and returns the URL.
async fn serve(app: Router) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}
