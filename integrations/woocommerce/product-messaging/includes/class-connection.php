<?php

namespace ProductMessaging;

use InvalidArgumentException;

/**
 * What a connection code holds: the server's address, the source and its secret.
 */
final class Connection {
	private const OPTION = 'product_messaging_connection';

	public string $url;
	public string $source;
	public string $secret;
	private string $site;

	private function __construct( array $values ) {
		$this->url    = rtrim( $values['url'], '/' );
		$this->source = $values['source'];
		$this->secret = $values['secret'];
		$this->site   = $values['site'];
	}

	/**
	 * @throws InvalidArgumentException With a message for the admin.
	 */
	public static function from_code( string $code ): self {
		// An email or a chat may have wrapped the code, also with invisible characters.
		$code   = (string) preg_replace( '/[\s\p{Z}\p{Cf}]+/u', '', $code );
		$values = preg_match( '/^pm1\.([\w-]+)=*$/', $code, $match ) ? json_decode( base64_decode( strtr( $match[1], '-_', '+/' ) ), true ) : null;
		$texts  = array_filter( (array) $values, fn( $value ) => is_string( $value ) && '' !== $value );

		if ( ! isset( $texts['url'], $texts['source'], $texts['kind'], $texts['secret'] ) || ! preg_match( '~^https?://[^/\s]~i', $texts['url'] ) ) {
			throw new InvalidArgumentException( __( 'This is not a connection code. Copy the whole code from the page of your source in Product Messaging.', 'product-messaging' ) );
		}
		if ( 'woocommerce' !== $texts['kind'] ) {
			throw new InvalidArgumentException( __( 'This code is for another platform. Use the code of a WooCommerce source.', 'product-messaging' ) );
		}
		return new self( array( 'site' => self::this_site() ) + $texts );
	}

	public static function stored(): ?self {
		$values = get_option( self::OPTION );
		return isset( $values['url'], $values['source'], $values['secret'], $values['site'] ) ? new self( $values ) : null;
	}

	public function store(): void {
		update_option( self::OPTION, get_object_vars( $this ), true );
	}

	public static function forget(): void {
		delete_option( self::OPTION );
	}

	/**
	 * A staging copy has the live shop's code, and its new orders would get the same ids as the live ones.
	 */
	public function is_from_another_site(): bool {
		return self::this_site() !== $this->site;
	}

	/**
	 * Hashed, so that the search and replace that makes a copy leaves it alone.
	 */
	private static function this_site(): string {
		return hash( 'sha256', preg_replace( '~^https?://(www\.)?~', '', rtrim( get_option( 'siteurl' ), '/' ) ) );
	}
}
