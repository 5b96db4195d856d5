//! What a released version stored must open in every later one. The samples are never written anew.

use crate::support::{Demo, Project};

#[test]
fn the_formats_of_0_2_0_still_open() {
    let (demo, project) = (Demo::start("buggy"), Project::new());
    project.copy("tests/stored/0.2.0", ".");
    let url = format!("--url {}", demo.url);
    project.run(&format!("test requests {url} --report now.yaml")).exits(0);
    project.run("diff report.yaml now.yaml").exits(0).says("No difference in 3 requests");
    project.run("diff run.json now.yaml").exits(0);
    project.run(&format!("test campaign/faults {url}")).exits(4).says("F100");
    project.run("merge campaign --out merged").exits(1).says("1 cause, worst first");
    project.run("merge campaign/coverage.json").exits(0);
    let flags = "--campaign plan.yaml --dictionary dictionary.yaml --settings settings.yaml --baseline baseline.yaml";
    assert!(
        !project
            .run(&format!("campaign {}/openapi.yaml {flags}", demo.url))
            .exits(0)
            .says("1 in the baseline")
            .stderr
            .contains("warning")
    );
}

/// With the secret `operation`, 0.2.0 wrote a mask in place of that key.
#[test]
fn a_campaign_report_with_a_masked_key_is_merged_whole() {
    let project = Project::new();
    project.copy("tests/stored/0.2.0/campaign", "campaign");
    let whole = "\"id\": \"a73f4cfb750cb4e7\",\n          \"operation\"";
    let stored = project.read("campaign/report.json");
    assert!(stored.contains(whole));
    project.write("campaign/report.json", stored.replace(whole, "\"id\": \"a73f4cfb750cb4e7\", \"***\""));
    project.run("merge campaign --out merged").exits(1).says("1 cause, worst first");
    assert!(project.read("merged/report.json").contains("\"***\": \"listBooks\""));
}
