schedule: {stopAfterRequests: true, requestsBeforeStopping: 40}
report: {writeUpsPerOperationAndKind: 1, timelineIntervals: 2, html: false}
