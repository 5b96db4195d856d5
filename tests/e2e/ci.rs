//! What a pipeline uses: JUnit, Markdown, annotations, shards and waiting.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::support::{Demo, Project, Reply, Server, alone, column};

#[test]
fn reports_for_ci_point_at_the_failing_line_and_keep_text_as_text() {
    let server = Server::start(|_| Reply::json(200, "</failure>|`@all`".into()));
    let project = Project::with(&[(
        "t/a.yaml",
        "requests:\n  - name: 'a, <b>'\n    method: GET\n    url: '{{base_url}}'\n    assertions:\n      status: 200\n      json:\n        $: x\n",
    )]);
    let output =
        project.run(&format!("test t --annotations --junit j.xml --markdown m.md --url {}", server.url)).exits(4);
    assert_eq!(
        output.stderr.replace('\\', "/"),
        "::error file=t/a.yaml,line=8,title=a%2C <b>::expected that $ is \"x\", but got \"</failure>|`@all`\"\n"
    );
    assert!(
        project.read("j.xml").contains(r#"<testsuite name="sendra test" tests="1""#)
            && project.read("j.xml").contains("&lt;/failure&gt;")
    );
    assert!(project.read("m.md").contains(r#"got "</failure>\|'@all'"` |"#));
}

#[test]
fn merged_shards_equal_the_whole_run() {
    let (demo, project) = (Demo::start("next"), Project::new());
    project.copy("requests", "t");
    project.write("t/z.yaml", project.read("t/profile.yaml").replace("ada", "bob"));
    project.write("t/bad.yaml", "nonsense");
    let test = |flags: &str| project.run(&format!("test t --url {} {flags}", demo.url));
    test("--report whole.yaml").exits(1);
    (1..=3).for_each(|n| {
        project.write(&format!("{n}.json"), test(&format!("--shard {n}/3 --report {n}.yaml --json")).stdout);
    });
    project.run("merge 3.yaml 1.yaml 2.yaml --out merged.yaml").exits(1);
    assert_eq!(project.read("merged.yaml"), project.read("whole.yaml"));
    project.run("merge 1.json 2.json 3.json --out merged.json --junit j.xml").exits(1);
    project.run("diff whole.yaml merged.json").exits(0);
    project.run("merge 1.yaml 3.yaml").exits(2).says("shard 2/3 is missing");
    project.run("merge 1.yaml 2.yaml 2.yaml 3.yaml").exits(2).says("shard 2/3 is given more than once");
}

#[test]
fn shards_must_have_shared_out_the_same_files() {
    let (server, file) = (Server::echo(), "{method: GET, url: '{{base_url}}', assertions: {status: 200}}");
    let project = Project::with(&[("b.yaml", file), ("c.yaml", file)]);
    let shard = |n| project.run(&format!("test . --url {} --shard {n}/2 --report {n}.yaml", server.url)).exits(0);
    (1..=2).for_each(|n| _ = shard(n));
    let whole = project.run("merge 1.yaml 2.yaml").exits(0).json();
    assert_eq!(column(&whole["tests"], "/file"), serde_json::json!(["b.yaml", "c.yaml"]));
    project.write("a.yaml", file);
    shard(2);
    project.run("merge 1.yaml 2.yaml").exits(2).says("shared out different files");
}

#[test]
fn shards_are_judged_together_by_what_their_operations_reached() {
    let reads = "{get: {responses: {'302': {description: a}, '401': {description: b}, '404': {description: c}}}}";
    let project =
        Project::with(&[("api.yaml", &format!("{{openapi: 3.0.3, paths: {{/a: &r {reads}, /b: *r, /c: *r}}}}"))]);
    project.run("generate api.yaml --out t --cases 1").exits(0);
    for (statuses, code) in [([302, 401, 401], 1), ([302, 404, 401], 0), ([404, 404, 401], 1)] {
        let server = Server::start(move |call| {
            Reply::status(statuses["abc".find(&call.path()[1..]).unwrap()]).with("Location", "/elsewhere")
        });
        let test = |flags: &str| project.run(&format!("test t --url {} {flags}", server.url));
        test("--report whole.yaml").exits(code);
        (1..=3).for_each(|n| _ = test(&format!("--shard {n}/3 --report {n}.yaml")));
        project.run("merge 1.yaml 2.yaml 3.yaml --out merged.yaml").exits(code);
        assert_eq!(project.read("merged.yaml"), project.read("whole.yaml"));
    }
    for n in 1..=3 {
        let mut as_in_0_2 = project.json(&format!("{n}.yaml"));
        as_in_0_2["shard"].as_object_mut().unwrap().retain(|key, _| key != "reached" && key != "suite");
        project.write(&format!("{n}.json"), as_in_0_2.to_string());
    }
    project.run("merge 1.json 2.json 3.json").exits(1).says("nothing was tested");
}

#[test]
fn campaign_shards_merge_with_their_faults_and_coverage() {
    let _turn = alone();
    let project = Project::new();
    for n in 1..=2 {
        let demo = Demo::start("buggy");
        project
            .run(&format!(
                "campaign {}/openapi.yaml --shard {n}/2 --out {n} --seed 1 --set schedule.requestsBeforeStopping=2500",
                demo.url
            ))
            .exits(1);
    }
    project.run("merge 1 2 --out whole --fail-under operations=100").exits(1).says("9 causes, worst first");
    let requests =
        |folder: &str| project.json(&format!("{folder}/report.json"))["totals"]["requests"].as_u64().unwrap();
    assert_eq!(
        (requests("whole"), project.json("whole/coverage.json")["summary"]["operations"]["covered"].as_u64()),
        (requests("1") + requests("2"), Some(15))
    );
    let fixed = Demo::start("fixed");
    project.run(&format!("test whole/faults --url {}", fixed.url)).exits(0);
}

#[test]
fn wait_for_holds_the_run_until_the_server_is_ready() {
    let count = AtomicUsize::new(0);
    let server = Server::start(move |call| {
        Reply::status(if count.fetch_add(1, SeqCst) < 3 || call.path() == "/never" { 503 } else { 200 })
    });
    let project = Project::with(&[("a.yaml", "{method: GET, url: '{{base_url}}', assertions: {status: 200}}")]);
    project.run(&format!("test a.yaml --url {0} --wait-for {0}/ready", server.url)).exits(0);
    project
        .run(&format!("test a.yaml --url {0} --wait-for {0}/never --wait-timeout 300ms", server.url))
        .exits(1)
        .says("was not ready after 300ms: it answers 503");
}

#[test]
fn each_command_s_help_opens_with_its_own_line() {
    let (project, overview) = (Project::new(), Project::new().run("--help").stdout);
    for command in ["run", "test", "generate", "campaign", "coverage", "diff", "accept", "merge"] {
        let help = project.run(&format!("{command} --help")).stdout;
        assert!(overview.contains(&format!("{command:<12} {}", &help[..20])), "{help}");
    }
}

#[test]
fn help_completions_and_colour() {
    let project = Project::new();
    for command in [
        "run",
        "test",
        "generate",
        "campaign",
        "coverage",
        "diff",
        "accept",
        "import",
        "merge",
        "init",
        "schema",
        "completions",
        "demo",
    ] {
        project.run(&format!("{command} --help")).exits(0).says(&format!("Example:\n  sendra {command}"));
    }
    project.run("completions zsh").exits(0).says("--fail-under");
    project.run("completions man").exits(0).says("SENDRA CAMPAIGN");
    let has_colour = |variables| project.run_with("test nothing.yaml", variables).stderr.contains('\x1b');
    assert_eq!(
        [
            has_colour(&[]),
            has_colour(&[("CLICOLOR_FORCE", "1")]),
            has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")])
        ],
        [false, true, false]
    );
}

#[test]
fn the_page_indents_a_compact_json_reply() {
    let server = crate::support::Server::start(|_| crate::support::Reply::json(500, serde_json::json!([[7]])));
    let project = Project::with(&[("a.yaml", "{method: GET, url: '{{base_url}}', assertions: {status: 200}}")]);
    project.run(&format!("test a.yaml --url {} --html r.html", server.url)).exits(4);
    assert!(project.read("r.html").contains("[\n  [\n    7\n  ]\n]"));
}
