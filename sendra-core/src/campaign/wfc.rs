//! A run as a Web Fuzzing Commons report.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::report::Report;

impl Report {
    /// The report in the shared format, version 0.8.0. Each file is a test case, and a problem without one names
    /// that of its cause.
    pub fn to_wfc(&self) -> Value {
        let endpoint = |name: &str| {
            self.operations
                .iter()
                .find(|operation| operation.operation == name)
                .map(|operation| format!("{}:{}", operation.method, operation.path))
        };
        let saved: Vec<_> = self
            .problems
            .iter()
            .filter_map(|problem| Some((problem, problem.file.as_ref()?, endpoint(&problem.fault.operation)?)))
            .collect();
        let all = self.causes.iter().flat_map(|cause| self.problems_of(cause).map(move |problem| (problem, cause)));
        let faults: Vec<_> = all
            .filter_map(|(problem, cause)| Some((problem, problem.file.as_ref().or(cause.file.as_ref())?, endpoint(&problem.fault.operation)?)))
            .map(|(problem, file, endpoint)| {
                let what = problem.trigger.as_ref().unwrap_or(&problem.fault.cause);
                let category = json!({"id": problem.fault.kind.id, "code": problem.fault.kind.code, "context": format!("{endpoint} {what}").trim_end()});
                json!({"operationId": endpoint, "testCaseId": file, "faultCategories": [category]})
            })
            .collect();
        let statuses: Vec<_> = saved.iter().map(|(problem, file, endpoint)| json!({"endpointId": endpoint, "testCaseId": file, "httpStatus": Vec::from_iter(problem.fault.status.filter(|status| *status < 600))})).collect();
        let endpoints: BTreeSet<_> = self
            .operations
            .iter()
            .filter(|operation| !operation.method.is_empty())
            .map(|operation| format!("{}:{}", operation.method, operation.path))
            .collect();
        let calls: usize = saved
            .iter()
            .filter_map(|(problem, ..)| problem.file_text.as_ref())
            .map(|text| {
                text.lines().filter(|line| line.strip_prefix("  ").unwrap_or(line).starts_with("method: ")).count()
            })
            .sum();
        let elapsed = self.totals.elapsed;
        json!({
            "schemaVersion": "0.8.0", "toolName": self.tool.name, "toolVersion": self.tool.version, "creationTime": self.created_at,
            "totalTests": saved.len(), "executionTimeInSeconds": elapsed.as_secs(),
            "faults": {"totalNumber": faults.len(), "foundFaults": faults},
            "problemDetails": {"rest": {"outputHttpCalls": calls, "evaluatedHttpCalls": self.by_class().total(), "endpointIds": endpoints, "coveredHttpStatus": statuses}},
            "testFilePaths": saved.iter().map(|(_, file, _)| file).collect::<Vec<_>>(),
            "testCases": saved.iter().map(|(problem, file, _)| json!({"id": file, "filePath": file, "name": problem.fault.summary})).collect::<Vec<_>>(),
        })
    }
}
