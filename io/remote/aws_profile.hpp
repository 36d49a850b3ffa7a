#pragma once

#include <string>

namespace oncoscale::io {

struct AwsProfile {
  std::string key, secret, token;  ///< empty for a public bucket
  std::string region;
  std::string endpoint;  ///< empty for AWS itself
};

/// From the AWS_ variables, and then from the files ~/.aws/credentials and ~/.aws/config, as AWS's own tools
/// read them. It asks no server.
AwsProfile read_aws_profile();

}  // namespace oncoscale::io
