//! The routes for load balancers and Prometheus. They need no token and name nobody.

use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use capability_rail::{Library, OrgId};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};

const BUCKET_SECONDS: [f64; 12] =
    [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 60.0];
const UPKEEP_INTERVAL: Duration = Duration::from_secs(5);

pub(super) fn record_metrics() -> Result<PrometheusHandle> {
    let metrics = PrometheusBuilder::new().set_buckets(&BUCKET_SECONDS)?.install_recorder()?;
    let handle = metrics.clone();
    // Samples pile up until they are folded into buckets, scraped or not.
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            handle.run_upkeep();
        }
    });
    Ok(metrics)
}

pub(super) fn routes(library: &Library, org: &str, metrics: PrometheusHandle) -> Router {
    let store = library.store().clone();
    let org = OrgId::from(org);
    let ready = move || async move {
        match store.head(&org).await {
            Ok(_) => (StatusCode::OK, "ready\n"),
            Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
        }
    };
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(move || async move { metrics.render() }))
}
