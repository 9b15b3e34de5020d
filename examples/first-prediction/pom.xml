<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>first-prediction</artifactId>
  <version>1</version>

  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.ndbridge</groupId>
      <artifactId>ndbridge</artifactId>
      <version>0.2.0</version>
    </dependency>
    <!-- Any logger will do. Without one, the first start's downloads show no progress. -->
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.17</version>
      <scope>runtime</scope>
    </dependency>
  </dependencies>

  <profiles>
    <!-- For machines that have no Python: mvn -Ppython -->
    <profile>
      <id>python</id>
      <dependencies>
        <dependency>
          <groupId>org.ndbridge</groupId>
          <artifactId>ndbridge-python</artifactId>
          <version>0.2.0</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
